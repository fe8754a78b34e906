// Loading, storing and changing a whole machine.
#include "generator/config/binary.h"
#include "generator/generator.h"
#include "generator/load/config.h"
#include "generator/load/edit.h"
#include "generator/load/resolve.h"
#include "generator/machine/host.h"
#include "generator/machine/nodes.h"
#include "generator/sysfs/sysfs.h"

namespace kfdsim {
namespace {

std::vector<const GpuNode*> list_card_nodes(const Machine& machine, size_t card) {
  std::vector<const GpuNode*> nodes;
  for (const auto& node : machine.nodes) {
    if (node->card == card) nodes.push_back(node.get());
  }
  return nodes;
}

// The processor ids that one node of `card` occupies.
uint32_t count_simd_ids(const Card& card) {
  return count_arrays_per_xcc(card) * card.num_cu_per_sh;
}

// Whether the driver would have removed the card's nodes, added new ones, or both.
bool are_nodes_replaced(const Machine& before, const Machine& after, size_t card) {
  if (list_card_nodes(before, card).size() != list_card_nodes(after, card).size()) return true;
  if (card >= before.cards.size() || card >= after.cards.size()) return false;
  return before.cards[card]->memory_partition != after.cards[card]->memory_partition ||
         count_simd_ids(*before.cards[card]) != count_simd_ids(*after.cards[card]);
}

// The stored config lacks the numbers that the driver assigned when nodes were last replaced.
void copy_node_numbering(const Machine& machine, Value& config) {
  std::vector<Value>& cards = config.ensure_member(key::gpus).items;
  for (size_t i = 0; i < cards.size(); ++i) {
    cards[i].set_member(key::probe_order, machine.cards[i]->probe_order);
  }
  for (const auto& node : machine.nodes) {
    if (node->partition == 0) cards[node->card].set_member(key::simd_id_base, node->simd_id_base);
  }
  config.ensure_member(key::host).set_member(key::generation_id, machine.host->generation_id);
}

// Moves the nodes of replaced cards last, with processor ids above all that were in use.
// `resolved` is the config that `after` was resolved from.
void renumber_nodes(const Machine& before, Machine& after, Value& resolved) {
  uint32_t next_simd_id = kFirstSimdId;
  uint32_t last_order = 0;
  for (const auto& node : before.nodes) {
    const Card& card = *before.cards[node->card];
    next_simd_id = std::max(next_simd_id, node->simd_id_base + count_simd_ids(card));
    last_order = std::max(last_order, card.probe_order);
  }
  uint32_t event_count = 0;
  std::vector<Value>& cards = resolved.ensure_member(key::gpus).items;
  for (size_t i = 0; i < std::max(before.cards.size(), cards.size()); ++i) {
    if (!are_nodes_replaced(before, after, i)) continue;
    const size_t new_count = list_card_nodes(after, i).size();
    event_count += list_card_nodes(before, i).size() + new_count;
    if (i >= cards.size()) continue;
    after.cards[i]->probe_order = ++last_order;
    cards[i].set_member(key::simd_id_base, next_simd_id);
    next_simd_id += new_count * count_simd_ids(*after.cards[i]);
  }
  if (event_count == 0) return;
  after.host->generation_id = before.host->generation_id + event_count;
  after.nodes.clear();
  for (const auto& device : after.drm_devices) device->visible = true;
  add_nodes(after, resolved);
  resolve_file_faults(after);
}

// `visible` lists node indices, which shift when nodes are added or removed.
void copy_visibility(const Machine& before, Machine& after) {
  restrict_visibility(after, [&](uint32_t index) {
    const GpuNode& node = *after.nodes[index];
    const auto old_nodes = list_card_nodes(before, node.card);
    const auto was_visible = [&](const GpuNode* old) {
      return old->visible &&
             (old->partition == node.partition || are_nodes_replaced(before, after, node.card));
    };
    return old_nodes.empty() || std::ranges::any_of(old_nodes, was_visible);
  });
}

}  // namespace

Machine load_machine(const std::string& name, std::span<const std::string> settings) {
  Value config = load_config(name);
  apply_settings(config, settings);
  return resolve_machine(config, probe_host());
}

Machine change_machine(const Machine& machine, std::span<const Edit> edits) {
  const std::string stored(machine.config.begin(), machine.config.end());
  Value config = read_binary_config(stored, "the running machine");
  const bool hides_nodes =
      std::ranges::any_of(machine.nodes, [](const auto& node) { return !node->visible; });
  config.erase_member(key::visible);
  copy_node_numbering(machine, config);
  apply_edits(config, edits);
  Machine changed = resolve_machine(config, *machine.host_facts);
  renumber_nodes(machine, changed, config);
  if (hides_nodes && !config.has_key(key::visible)) copy_visibility(machine, changed);
  return changed;
}

std::string serialize_machine(const Machine& machine) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::Machine::Pack(builder, &machine));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

Machine deserialize_machine(std::string_view bytes) {
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  if (!fb::VerifyMachineBuffer(verifier) || fb::GetMachine(bytes.data())->host_facts() == nullptr) {
    throw_error("the running machine's state is corrupt, or belongs to another version of kfdsim");
  }
  Machine machine;
  fb::GetMachine(bytes.data())->UnPackTo(&machine);
  return machine;
}

}  // namespace kfdsim
