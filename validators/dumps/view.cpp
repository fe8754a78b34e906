#include "validators/dumps/view.h"

#include <algorithm>
#include <format>

#include "common/text.h"
#include "schemas/machine.h"

namespace kfdsim {
namespace {

std::optional<CardView> parse_card_view(const Tree& root, const std::string& name) {
  CardView card = {.card_minor = parse_numeric_suffix("card", name).value(),
                   .path = root.resolve_links("sys/class/drm/" + name + "/device")};
  card.device = card.path.empty() ? nullptr : root.find(card.path);
  if (card.device == nullptr) return std::nullopt;
  const std::string_view directory = std::string_view(card.path).substr(card.path.rfind('/') + 1);
  card.address =
      PciAddress::parse_text(card.find_uevent_value("PCI_SLOT_NAME").value_or(directory));
  const auto ids = split_string(card.find_uevent_value("PCI_ID").value_or(":"), ':');
  card.vendor_id = parse_number(card.find_text("vendor").value_or(ids[0]), 16).value_or(0);
  card.device_id = parse_number(card.find_text("device").value_or(ids.back()), 16).value_or(0);
  return card.vendor_id != 0 || card.device_id != 0 ? std::optional(card) : std::nullopt;
}

// The driver puts a partition's number where the PCI function's belongs, and old ones print no
// domain.
std::optional<PciAddress> infer_card_address(const Properties& node, const NodeView* previous,
                                             const std::vector<CardView>& cards) {
  constexpr uint32_t kSlotMask = 0xfff8;
  if (!node.find_number("location_id")) return std::nullopt;
  const PciAddress own = {static_cast<uint32_t>(node["domain"]),
                          static_cast<uint32_t>(node["location_id"] & 0xffff)};
  const PciAddress slot = {own.domain, own.location_id & kSlotMask};
  const std::string render = std::format("drm/renderD{}", node["drm_render_minor"]);
  for (const CardView& card : cards) {
    const bool has_same_location = card.address && card.address->location_id == own.location_id;
    if (has_same_location &&
        (node.find_number("domain") ? card.address == own : card.find_file(render) != nullptr))
      return card.address;
  }
  // From the ninth partition on, the number overflows into the PCI device number.
  constexpr uint32_t kWideSlotMask = 0xfff0;
  if (previous != nullptr && previous->address && own != *previous->address &&
      (previous->address->location_id == slot.location_id ||
       previous->address->location_id == (own.location_id & kWideSlotMask)) &&
      node["domain"] == previous->properties["domain"] &&
      node["hive_id"] == previous->properties["hive_id"] && !cards.empty()) {
    return previous->address;
  }
  const uint64_t target = node["gfx_target_version"];
  const bool partitionable = (target >= pack_ip_version(9, 4) && target < pack_ip_version(10)) ||
                             target >= pack_ip_version(12, 5);
  // Partitions always share a hive, whereas virtual functions of one slot need not.
  return partitionable && node.find_number("hive_id").value_or(1) != 0 ? slot : own;
}

}  // namespace

std::optional<std::string_view> read_file_text(const Tree* file) {
  if (file == nullptr || !file->is_file() || file->faults.read != 0 || file->faults.open != 0 ||
      (file->partial && file->content.empty())) {
    return std::nullopt;
  }
  const std::string_view text = file->content;
  return text.ends_with('\n') ? text.substr(0, text.size() - 1) : text;
}

std::optional<uint64_t> read_number(const Tree* file) {
  return parse_number(trim_whitespace(read_file_text(file).value_or("")));
}

Properties::Properties(const Tree* source) : file(source) {
  std::string_view rest = read_file_text(source).value_or("");
  lines.reserve(rest.size() / 12);
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const size_t space = line.find(' ');
    if (space != std::string_view::npos)
      lines.emplace_back(line.substr(0, space), line.substr(space + 1));
  }
}

std::optional<std::string_view> Properties::find_text(std::string_view key) const {
  for (const auto& [name, value] : lines) {
    if (name == key) return value;
  }
  return std::nullopt;
}

std::optional<uint64_t> Properties::find_number(std::string_view key) const {
  return parse_number(trim_whitespace(find_text(key).value_or("")));
}

std::map<uint32_t, const Tree*> list_numbered_children(const Tree* directory) {
  std::map<uint32_t, const Tree*> children;
  if (directory == nullptr) return children;
  for (const auto& [name, child] : directory->children) {
    if (const auto number = parse_numeric_suffix("", name)) children[*number] = &child;
  }
  return children;
}

std::vector<Properties> NodeView::list_entries(std::string_view list) const {
  std::vector<Properties> all;
  for (const auto& [index, entry] : list_numbered_children(directory->find(list))) {
    all.emplace_back(entry->find("properties"));
  }
  return all;
}

Properties NodeView::get_first_entry(std::string_view list) const {
  return Properties(directory->find(std::format("{}/0/properties", list)));
}

bool NodeView::is_gpu() const {
  if (properties["cpu_cores_count"] != 0) return properties["device_id"] != 0;
  return properties["simd_count"] != 0 || properties["gfx_target_version"] != 0 ||
         properties["device_id"] != 0 || read_number(directory->find("gpu_id")).value_or(0) != 0;
}

const Tree* CardView::find_file(std::string_view name) const {
  if (!name.starts_with("hwmon/")) return device->find(name);
  const Tree* hwmon = device->find("hwmon");
  if (hwmon == nullptr || hwmon->children.empty()) return nullptr;
  return hwmon->children.begin()->second.find(name.substr(name.find('/')));
}

std::optional<std::string_view> CardView::find_text(std::string_view name) const {
  return read_file_text(find_file(name));
}

std::optional<std::string_view> CardView::find_uevent_value(std::string_view key) const {
  for (const std::string_view line : split_tokens(find_text("uevent").value_or(""))) {
    if (line.starts_with(key) && line.substr(key.size()).starts_with('='))
      return line.substr(key.size() + 1);
  }
  return std::nullopt;
}

bool CardView::is_amdgpu() const {
  const auto driver = find_uevent_value("DRIVER");
  return driver ? *driver == "amdgpu" : vendor_id == 0x1002 || vendor_id == 0;
}

MachineView::MachineView(const Tree& tree) : root(&tree) {
  if (const Tree* drm = tree.find("sys/class/drm")) {
    for (const auto& [name, entry] : drm->children) {
      if (!parse_numeric_suffix("card", name)) continue;
      if (auto card = parse_card_view(tree, name)) cards.push_back(std::move(*card));
    }
  }
  std::ranges::sort(cards, {}, &CardView::card_minor);
  for (const auto& [id, directory] :
       list_numbered_children(tree.find(std::format("{}/nodes", kTopologyPath)))) {
    Properties properties(directory->find("properties"));
    const auto address =
        infer_card_address(properties, nodes.empty() ? nullptr : &nodes.back(), cards);
    nodes.push_back({id, directory, std::move(properties), address});
  }
}

const NodeView* MachineView::find_node(uint64_t id) const {
  const auto found = std::ranges::lower_bound(nodes, id, {}, &NodeView::id);
  return found != nodes.end() && found->id == id ? &*found : nullptr;
}

const CardView* MachineView::find_card_at(std::optional<PciAddress> address) const {
  const auto found = std::ranges::find(cards, address, &CardView::address);
  return address && found != cards.end() ? &*found : nullptr;
}

std::vector<const NodeView*> MachineView::list_gpus() const {
  std::vector<const NodeView*> found;
  for (const NodeView& view : nodes) {
    if (view.is_gpu()) found.push_back(&view);
  }
  return found;
}

std::vector<const NodeView*> MachineView::list_cpus() const {
  std::vector<const NodeView*> found;
  for (const NodeView& view : nodes) {
    if (view.is_cpu()) found.push_back(&view);
  }
  return found;
}

bool MachineView::has_all_gpus() const {
  const size_t cpu_count = std::max<size_t>(list_cpus().size(), 1);
  const std::vector<const NodeView*> all = list_gpus();
  for (size_t i = 0; i < all.size(); ++i) {
    const Properties& properties = all[i]->properties;
    const Tree* links = all[i]->directory->find("io_links");
    if (all[i]->id != cpu_count + i || links == nullptr || links->children.empty() ||
        properties["io_links_count"] + properties["p2p_links_count"] >= cpu_count + all.size()) {
      return false;
    }
  }
  return !all.empty();
}

}  // namespace kfdsim
