// Creates file overrides for what the generator's rules do not reproduce.

#include <algorithm>
#include <format>
#include <set>

#include "common/text.h"
#include "generator/generator.h"
#include "validators/diff/classification.h"
#include "validators/import/infer.h"

namespace kfdsim {
namespace {

class OverrideBuilder {
 public:
  OverrideBuilder(Value& owner, std::string prefix) : owner_(owner), prefix_(std::move(prefix)) {}

  // `is_content_relevant` selects the files to compare among those that both directories have.
  void compare_directory(const Tree& observed, const Tree* generated, const std::string& path,
                         bool (*is_content_relevant)(std::string_view)) {
    for (const auto& [name, child] : observed.children) {
      const std::string child_path = path + name;
      const Tree* counterpart = generated != nullptr ? generated->find(name) : nullptr;
      // DRM's minors follow from the card's numbers.
      if (child_path == "drm") continue;
      if (child.is_directory()) {
        compare_directory(child, counterpart, child_path + "/", is_content_relevant);
      } else if (child.is_file() &&
                 (counterpart == nullptr || counterpart->faults != child.faults ||
                  is_content_relevant(child_path))) {
        compare_file(child, counterpart, child_path);
      }
    }
    if (observed.partial || generated == nullptr) return;
    for (const auto& [name, child] : generated->children) {
      const bool needed =
          child.is_directory() ? child.children.empty() || name == "drm" : !child.is_file();
      if (observed.find(name) == nullptr && !needed)
        add_override(path + name).set_member(key::absent, true);
    }
  }

  Value& add_override(const std::string& path) {
    Value& file = owner_.append_element(key::files);
    file.set_member(key::path, prefix_ + path);
    return file;
  }

 private:
  void compare_file(const Tree& observed, const Tree* generated, const std::string& path) {
    if (observed.partial) return;
    const bool fails = observed.faults != Faults();
    if (generated != nullptr && observed.faults == generated->faults &&
        (fails || observed.content == generated->content))
      return;
    Value& file = add_override(path);
    if (observed.faults.open != 0) file.set_member(key::open_error, observed.faults.open);
    if (observed.faults.read != 0) file.set_member(key::read_error, observed.faults.read);
    const auto is_text = [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); };
    const bool text = std::ranges::all_of(observed.content, is_text);
    if (!fails)
      file.set_member(text ? key::content : key::content_hex,
                      text ? observed.content : encode_hex(observed.content));
    if (observed.mode != 0 && observed.mode != 0444 && generated == nullptr &&
        !observed.content.empty())
      file.set_member(key::mode, std::format("{:o}", observed.mode));
  }

  Value& owner_;
  std::string prefix_;
};

bool is_any_file(std::string_view /*path*/) { return true; }

// Excludes sensor readings, and the slot-dependent files that are regenerated for each host.
bool is_stable_card_file(std::string_view path) {
  const DiffCategory category = classify_card_file(path);
  return category == DiffCategory::hardware || category == DiffCategory::board ||
         category == DiffCategory::driver;
}

// For a dump that lacks some nodes, overrides would contradict the links, so differences are only
// reported.
void report_unexplained_keys(const ImportContext& context, std::span<const ImportedCard> cards,
                             const Machine& machine, const Tree& topology,
                             std::span<const uint32_t> renumbered) {
  std::set<std::string_view> keys;
  for (const auto& node : machine.nodes) {
    if (node->partition >= cards[node->card].nodes.size()) continue;
    const uint32_t id = renumbered.empty() ? node->node_id : renumbered[node->node_id];
    const Properties generated(topology.find(std::format("nodes/{}/properties", id)));
    for (const auto& [key, value] : cards[node->card].nodes[node->partition]->properties.lines) {
      const KeyInfo* info = find_key(PropertyFile::node, key);
      const bool of_this_gpu = info == nullptr || (info->category != DiffCategory::host &&
                                                   info->category != DiffCategory::identity);
      if (of_this_gpu && generated.find_text(key) != value) keys.insert(key);
    }
  }
  if (!keys.empty())
    context.notes.push_back(
        std::format("the config does not reproduce the dump's {}", format_list(keys, ", ")));
}

}  // namespace

size_t add_overrides(Value& config, const ImportContext& context,
                     std::span<const ImportedCard> imported_cards, const Machine& machine) {
  const Tree generated = generate_tree(machine);
  const MachineView generated_view(generated);
  const Tree& root = *context.view.root;
  const Tree* topology = generated.find(kTopologyPath);
  OverrideBuilder topology_overrides(config, std::format("/{}/", kTopologyPath));
  if (context.has_all_gpus) {
    topology_overrides.compare_directory(*root.find(kTopologyPath), topology, "", is_any_file);
  } else if (has_irregular_nodes(context.view)) {
    Tree restored = *topology;
    const auto renumbered = restore_irregular_nodes(restored, context, imported_cards, machine);
    topology_overrides.compare_directory(restored, topology, "", is_any_file);
    report_unexplained_keys(context, imported_cards, machine, restored, renumbered);
  } else if (!machine.nodes.empty()) {
    report_unexplained_keys(context, imported_cards, machine, *topology, {});
  }
  if (const Tree* kfd = root.find("dev/kfd"); kfd != nullptr && kfd->faults.open != 0) {
    OverrideBuilder(config, "/")
        .add_override("dev/kfd")
        .set_member(key::open_error, kfd->faults.open);
  }
  size_t count = config.get_list(key::files).size();
  std::vector<Value>& cards = config.ensure_member(key::gpus).items;
  for (size_t i = 0; i < cards.size(); ++i) {
    const auto address = PciAddress::parse_text(machine.cards[i]->pci_address);
    const CardView* observed = context.view.find_card_at(address);
    if (observed == nullptr) continue;
    OverrideBuilder(cards[i], "")
        .compare_directory(*observed->device, generated_view.find_card_at(address)->device, "",
                           is_stable_card_file);
    count += cards[i].get_list(key::files).size();
  }
  return count;
}

}  // namespace kfdsim
