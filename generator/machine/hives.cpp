// Unique ids, and the xGMI hives that cards form.

#include <cmath>
#include <format>
#include <map>
#include <set>

#include "generator/machine/placement.h"

namespace kfdsim {
namespace {

size_t get_matrix_dimension(size_t cells) {
  return static_cast<size_t>(std::lround(std::sqrt(cells)));
}

uint32_t get_matrix_element(const std::vector<uint32_t>& matrix, const Card& from, const Card& to) {
  return matrix[from.xgmi_physical_id * get_matrix_dimension(matrix.size()) + to.xgmi_physical_id];
}

void check_matrix(const Value& card, NumberListKey key, size_t positions) {
  const size_t cells = card.get_list(key).size();
  const size_t side = get_matrix_dimension(cells);
  if (cells != 0 && (side * side != cells || side < positions)) {
    throw_error_at(card.get_location(key), "{} values do not cover {} x {} hive positions", cells,
                   positions, positions);
  }
}

void fill_hops(Value& card) {
  const std::vector<uint32_t> links = card.get_numbers(key::xgmi_links);
  const size_t side = get_matrix_dimension(links.size());
  std::vector<uint32_t> hops(links.size());
  for (size_t i = 0; i < links.size(); ++i) hops[i] = links[i] != 0 ? 1 : side;
  for (size_t i = 0; i < side; ++i) hops[i * side + i] = 0;
  for (size_t via = 0; via < side; ++via) {
    for (size_t i = 0; i < hops.size(); ++i) {
      hops[i] = std::min(hops[i], hops[i / side * side + via] + hops[via * side + i % side]);
    }
  }
  if (!links.empty()) card.set_default(key::xgmi_hops, hops, "the shortest path over xgmi_links");
}

void fill_ids(Value& card) {
  const uint64_t gc = card[key::gc_version];
  const uint64_t seed =
      card[key::device_id] << 40 | card[key::domain] << 16 | card[key::location_id];
  const bool integrated = card[key::apu] != 0 && card[key::num_xcc] == 1;
  const bool has_id = gc >= pack_ip_version(9) && !integrated &&
                      (get_major(gc) != 10 || gc == pack_ip_version(10, 3, 0));
  card.set_default(key::unique_id, has_id ? generate_stable_id(seed) : 0,
                   "generated from the PCI id and address");
  card.set_default(key::xgmi_device_id, card[key::unique_id], "the unique id");
  card.set_default(
      key::serial_number,
      card.get_text(key::product_name).empty()
          ? ""
          : std::format("69{:010}", generate_stable_id(card[key::unique_id]) % 10'000'000'000),
      "generated from the unique id");
}

// Consecutive cards of one model join until the hive is full. One card alone is no hive.
void form_hives(std::vector<Value>& cards) {
  for (size_t first = 0, end = 0; first < cards.size(); first = end) {
    const auto joins = [&](const Value& card) {
      return !card.has_key(key::hive_id) && card[key::device_id] == cards[first][key::device_id];
    };
    const size_t capacity = joins(cards[first]) ? cards[first][key::xgmi_hive_size] : 0;
    for (end = first + 1; end < cards.size() && end - first < capacity && joins(cards[end]);) ++end;
    for (size_t i = first; i < end; ++i) {
      cards[i].set_default(
          key::hive_id,
          end - first > 1 ? generate_stable_id(~cards[first][key::unique_id] + first) : 0,
          "cards of one model form hives of xgmi_hive_size");
    }
  }
}

void assign_positions(const std::vector<Value*>& hive) {
  std::set<uint64_t> taken;
  for (const Value* card : hive) {
    if (card->has_key(key::xgmi_physical_id) &&
        !taken.insert((*card)[key::xgmi_physical_id]).second) {
      throw_error_at(card->get_location(key::xgmi_physical_id),
                     "position {} is already used by another card of the hive",
                     (*card)[key::xgmi_physical_id]);
    }
  }
  uint64_t next = 0;
  for (Value* card : hive) {
    if (card->has_key(key::xgmi_physical_id)) continue;
    while (!taken.insert(next).second) ++next;
    card->set_default(key::xgmi_physical_id, next, "the next free position in the hive");
  }
  for (Value* card : hive) {
    check_matrix(*card, key::xgmi_links, *taken.rbegin() + 1);
    check_matrix(*card, key::xgmi_hops, *taken.rbegin() + 1);
    fill_hops(*card);
  }
}

}  // namespace

uint64_t generate_stable_id(uint64_t seed) {
  // SplitMix64's finalizer.
  seed += 0x9e3779b97f4a7c15;
  seed = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9;
  seed = (seed ^ seed >> 27) * 0x94d049bb133111eb;
  return seed ^ seed >> 31;
}

void assign_hives(Value& config) {
  std::vector<Value>& cards = config.ensure_member(key::gpus).items;
  for (Value& card : cards) fill_ids(card);
  form_hives(cards);
  std::map<uint64_t, std::vector<Value*>> hives;
  for (Value& card : cards) {
    if (card[key::hive_id] != 0) hives[card[key::hive_id]].push_back(&card);
  }
  for (const auto& [id, hive] : hives) assign_positions(hive);
}

uint32_t count_xgmi_links(const Card& from, const Card& to) {
  if (&from == &to) return 0;
  return from.xgmi_links.empty() ? 1 : get_matrix_element(from.xgmi_links, from, to);
}

uint32_t count_xgmi_hops(const Card& from, const Card& to) {
  if (&from == &to) return 0;
  return from.xgmi_hops.empty() ? 1 : get_matrix_element(from.xgmi_hops, from, to);
}

}  // namespace kfdsim
