#include "validators/diff/diff.h"

#include <fnmatch.h>

#include <format>

#include "common/error.h"
#include "common/text.h"
#include "validators/diff/classification.h"
#include "validators/diff/comparer.h"

namespace kfdsim {
namespace {

using CardPairs = std::vector<std::pair<const CardView*, const CardView*>>;

// Cards are paired like their nodes. The remaining cards are paired by PCI id and address.
CardPairs pair_cards(const MachineView& a, const MachineView& b, const NodePairs& gpus) {
  CardPairs pairs;
  std::set<const CardView*> taken;
  const auto pair = [&](const CardView* x, const CardView* y) {
    if (x == nullptr || y == nullptr || taken.contains(x) || taken.contains(y)) return;
    pairs.emplace_back(x, y);
    taken.insert({x, y});
  };
  for (const auto& [x, y] : gpus) {
    if (x != nullptr && y != nullptr) pair(a.find_card_at(x->address), b.find_card_at(y->address));
  }
  for (const int min_similarity : {3, 2, 1, 0}) {
    for (const CardView& x : a.cards) {
      for (const CardView& y : b.cards) {
        const int similarity =
            (x.device_id == y.device_id ? 2 : 0) + (x.address == y.address ? 1 : 0);
        if (similarity >= min_similarity && x.is_amdgpu() && y.is_amdgpu()) pair(&x, &y);
      }
    }
  }
  return pairs;
}

void compare_cards(Comparer& comparer, const CardView& a, const CardView& b) {
  const std::string path = std::format("card{}/device/", a.card_minor);
  const auto classify_path = [&](const std::string& file) {
    const bool is_carve_out = file == "mem_info_vram_total" && shares_host_memory(a.device_id);
    return is_carve_out ? DiffCategory::host : classify_card_file(file);
  };
  // Some dumps have the id only in uevent.
  if ((!a.find_text("device") || !b.find_text("device")) && a.device_id != b.device_id) {
    comparer.add_difference({path + "uevent", "PCI_ID", std::format("{:#x}", a.device_id),
                             std::format("{:#x}", b.device_id), DiffCategory::hardware});
  }
  const Tree* hwmon_a = a.find_file("hwmon/");
  const Tree* hwmon_b = b.find_file("hwmon/");
  if (hwmon_a != nullptr && hwmon_b != nullptr) {
    const std::string& name_a = a.find_file("hwmon")->children.begin()->first;
    const std::string& name_b = b.find_file("hwmon")->children.begin()->first;
    if (name_a != name_b)
      comparer.add_difference({path + "hwmon", "", name_a, name_b, DiffCategory::identity});
    comparer.compare_directory(path, *hwmon_a, *hwmon_b, classify_path, "hwmon/" + name_a + "/");
    comparer.skip_directory(a.find_file("hwmon"));
  }
  comparer.compare_directory(path, *a.device, *b.device, classify_path);
  comparer.skip_directory(a.device);
  comparer.skip_directory(b.device);
}

size_t count_cards(const MachineView& view) {
  std::set<std::optional<PciAddress>> addresses;
  for (const NodeView* node : view.list_gpus()) addresses.insert(node->address);
  return addresses.size();
}

}  // namespace

size_t DiffResult::count_failures() const {
  return std::ranges::count_if(
      differences, [&](const Difference& difference) { return is_failure(difference); });
}

DiffResult diff_machines(const DiffSide& a, const DiffSide& b, bool exact) {
  DiffResult result = {a.name, b.name, exact};
  Comparer comparer(result);
  const MachineView left(*a.tree);
  const MachineView right(*b.tree);
  const NodePairs gpus = pair_gpus(left, right);
  const CardPairs cards = pair_cards(left, right, gpus);
  // If one side has a single card and the other has several, only that card is compared.
  const size_t cards_a = count_cards(left);
  const size_t cards_b = count_cards(right);
  const bool are_whole_machines =
      !a.is_sample && !b.is_sample && (cards_a == cards_b || std::min(cards_a, cards_b) > 1);
  compare_nodes(comparer, left, right, gpus, are_whole_machines);
  for (const auto& [x, y] : cards) compare_cards(comparer, *x, *y);
  const size_t paired_nodes =
      std::ranges::count_if(gpus, [](const auto& pair) { return pair.first && pair.second; });
  result.gpus = paired_nodes != 0 ? paired_nodes : cards.size();
  if (result.gpus == 0 || result.values == 0) {
    const auto describe_contents = [](const MachineView& view) {
      return std::format("{} and {}", format_count(view.list_gpus().size(), "GPU node"),
                         format_count(view.cards.size(), "DRM card"));
    };
    throw_error("nothing to compare: {} has {}, and {} has {}", a.name, describe_contents(left),
                b.name, describe_contents(right));
  }

  const Tree* topology_a = a.tree->find(kTopologyPath);
  const Tree* topology_b = b.tree->find(kTopologyPath);
  if (topology_a != nullptr && topology_b != nullptr) {
    comparer.compare_entry("generation_id", topology_a->find("generation_id"),
                           topology_b->find("generation_id"), DiffCategory::identity);
    comparer.compare_properties("system_properties", topology_a->find("system_properties"),
                                topology_b->find("system_properties"), PropertyFile::system, {});
  }
  comparer.skip_directory(topology_a);
  comparer.skip_directory(topology_b);
  comparer.compare_directory("/", *a.tree, *b.tree, [](const std::string& path) {
    if (path.starts_with("sys/module") || path.starts_with("proc/modules"))
      return DiffCategory::driver;
    return path.starts_with("sys/devices/") && !path.starts_with(kKfdPath) ? DiffCategory::host
                                                                           : DiffCategory::identity;
  });
  return result;
}

std::vector<std::string> accept_differences(DiffResult& result, std::string_view patterns) {
  std::vector<std::string> unused;
  for (const std::string_view line : split_tokens(patterns, "\r\n")) {
    const std::string pattern(trim_whitespace(line.substr(0, line.find('#'))));
    if (pattern.empty()) continue;
    bool used = false;
    for (Difference& difference : result.differences) {
      const std::string file = difference.path.substr(difference.path.rfind('/') + 1);
      for (const std::string& name : {difference.path + ":" + difference.key, difference.path,
                                      difference.key.empty() ? file : difference.key}) {
        if (::fnmatch(pattern.c_str(), name.c_str(), 0) == 0) used = difference.accepted = true;
      }
    }
    if (!used) unused.push_back(pattern);
  }
  return unused;
}

}  // namespace kfdsim
