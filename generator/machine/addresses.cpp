// PCI addresses, CPU nodes, and DRM and hwmon numbers.
#include <map>
#include <set>

#include "common/text.h"
#include "generator/machine/pci_address.h"
#include "generator/machine/placement.h"

namespace kfdsim {
namespace {

constexpr uint32_t kFirstRenderMinor = 128;
// Primary minors are 0 to 63 and render minors 128 to 191. Both continue from 192 when exhausted.
constexpr uint32_t kMinorsOfEachKind = 64;
constexpr uint32_t kFirstExtendedMinor = 192;

std::vector<Value*> list_devices(Value& config) {
  // Other devices come first, because a BMC's display driver loads before amdgpu.
  config.ensure_member(key::other_devices);
  std::vector<Value*> devices;
  for (const AnyKey list : KeyList{key::other_devices, key::gpus}) {
    for (Value& device : config.ensure_member(list).items) devices.push_back(&device);
  }
  return devices;
}

bool is_card(const Value& device) { return device.table == &get_device_table(); }

std::optional<PciAddress> parse_explicit_address(const Value& device) {
  const bool located = is_card(device) && device.has_key(key::location_id);
  const PciAddress numeric =
      located ? PciAddress::from_packed(device.get_number_or_zero(key::domain) << 16 |
                                        device[key::location_id])
              : PciAddress();
  if (!device.has_key(key::pci_address)) return located ? std::optional(numeric) : std::nullopt;
  const auto address = PciAddress::parse_text(device.get_text(key::pci_address));
  if (!address) {
    throw_error_at(device.get_location(key::pci_address),
                   "'{}' is not an address such as 0000:c5:00.0",
                   device.get_text(key::pci_address));
  }
  if (located && numeric.location_id != address->location_id) {
    throw_error_at(device.get_location(key::location_id), "{} is not {}; give only pci_address",
                   numeric.location_id, address->to_string());
  }
  return address;
}

// As on eight-GPU servers, each GPU has its own root complex, so the three preceding bus numbers
// must be free too.
PciAddress find_free_address(uint32_t domain, const std::set<uint64_t>& buses) {
  constexpr uint64_t kFirstBus = 5;
  constexpr uint64_t kBusStride = 0x20;
  for (uint64_t bus = uint64_t{domain} << 8 | kFirstBus;; bus += kBusStride) {
    if (buses.lower_bound(bus - 3) == buses.upper_bound(bus))
      return PciAddress::from_packed(bus << 8);
  }
}

void fill_other_device(Value& device) {
  constexpr std::string_view kBmc = "an ASPEED BMC's";
  device.set_default(key::vendor_id, 0x1a03, kBmc);
  const bool aspeed = device[key::vendor_id] == 0x1a03;
  if (!aspeed && !(device.has_key(key::device_id) && device.has_key(key::other_device_driver))) {
    throw_error_at(device.get_location(key::vendor_id),
                   "give this device's device_id and driver too");
  }
  device.set_default(key::device_id, 0x2000, kBmc);
  device.set_default(key::other_device_driver, "ast", kBmc);
  device.set_default(key::pci_class, 0x030000, "a VGA controller");
  if (aspeed) device.set_default(key::drm_render_minor, 0, "a BMC cannot render");
  const std::string driver = device.get_text(key::other_device_driver);
  if (driver.empty() || driver == "amdgpu" || driver.find_first_of("/. \n") != std::string::npos) {
    throw_error_at(device.get_location(key::other_device_driver),
                   "give another vendor's driver, such as ast or i915");
  }
}

// Allocates device numbers of one kind, and rejects a number that a config gives twice.
class NumberAllocator {
 public:
  explicit NumberAllocator(const std::vector<uint32_t>& host) : used_(host.begin(), host.end()) {}

  void reserve_number(const Value& owner, NumberKey key) {
    const auto number = owner.find_number(key);
    if (!number || (*number == 0 && key == key::drm_render_minor)) return;
    const auto [earlier, is_new] = explicit_locations_.emplace(*number, owner.get_location(key));
    if (!is_new) {
      throw_error_at(owner.get_location(key),
                     "{} is already taken ({}); change it, or leave it out", *number,
                     format_location(earlier->second));
    }
    used_.insert(*number);
  }

  // The first free number from `first`, skipping from `gap` to kFirstExtendedMinor.
  uint32_t allocate_number(uint32_t first, uint32_t gap = UINT32_MAX) {
    for (uint32_t number = first;; ++number) {
      if (number >= gap) number = std::max(number, kFirstExtendedMinor);
      if (used_.insert(number).second) return number;
    }
  }

 private:
  std::set<uint32_t> used_;
  std::map<uint32_t, Location> explicit_locations_;
};

}  // namespace

void assign_addresses(Value& config, const HostFacts& facts) {
  const std::vector<Value*> devices = list_devices(config);
  std::set<uint64_t> buses;
  for (const uint64_t function : facts.pci_functions) buses.insert(function >> 8);
  std::map<PciAddress, const Value*> owners;
  const auto get_address_key = [](const Value& device) {
    return is_card(device) && !device.has_key(key::pci_address) ? AnyKey(key::location_id)
                                                                : AnyKey(key::pci_address);
  };
  for (const Value* device : devices) {
    const auto address = parse_explicit_address(*device);
    if (!address) continue;
    if (const auto [earlier, is_new] = owners.emplace(*address, device); !is_new) {
      throw_error_at(
          device->get_location(get_address_key(*device)),
          "two devices are at {} (also {}); move one, or leave its address out",
          address->to_string(),
          format_location(earlier->second->get_location(get_address_key(*earlier->second))));
    }
    buses.insert(address->get_bus_key());
  }
  const size_t cpu_nodes = config.ensure_member(key::host).get_list(key::cpu_nodes).size();
  const size_t cards = config.get_list(key::gpus).size();
  size_t card_index = 0;
  // Cards are assigned first, so that adding another vendor's device does not change their
  // addresses.
  std::vector<Value*> in_order = devices;
  std::ranges::stable_partition(in_order, [](const Value* device) { return is_card(*device); });
  for (Value* device : in_order) {
    const auto explicit_value = parse_explicit_address(*device);
    const PciAddress address =
        explicit_value ? *explicit_value
                       : find_free_address(
                             is_card(*device) ? device->get_number_or_zero(key::domain) : 0, buses);
    buses.insert(address.get_bus_key());
    const Origin origin = explicit_value ? device->find_member(get_address_key(*device))->origin
                                         : make_rule_origin("the next free bus");
    device->set_member(key::pci_address, address.to_string(), origin);
    if (is_card(*device)) {
      device->set_member(key::location_id, address.location_id, origin);
      device->set_member(key::domain, address.domain, origin);
      device->set_default(key::numa_node, card_index++ * cpu_nodes / cards,
                          "cards are spread evenly");
    } else {
      fill_other_device(*device);
    }
    if (device->get_number_or_zero(key::numa_node) >= cpu_nodes) {
      throw_error_at(device->get_location(key::numa_node),
                     "the machine has {}, counted from 0; describe "
                     "more under host.cpu_nodes",
                     format_count(cpu_nodes, "CPU node"));
    }
  }
}

std::vector<std::unique_ptr<DrmDevice>> assign_minors(Value& config, const HostFacts& facts) {
  constexpr std::string_view kLowest = "the lowest free number";
  const std::vector<Value*> devices = list_devices(config);
  NumberAllocator minors(facts.drm_minors);
  NumberAllocator hwmons(facts.hwmon_indices);
  for (const Value* device : devices) {
    minors.reserve_number(*device, key::drm_card);
    minors.reserve_number(*device, key::drm_render_minor);
    if (!is_card(*device)) continue;
    hwmons.reserve_number(*device, key::hwmon_index);
    const auto partitions = device->get_list(key::partitions);
    for (size_t i = 1; i < partitions.size(); ++i)
      minors.reserve_number(partitions[i], key::drm_render_minor);
  }
  const uint64_t limit = config.get_member(key::driver)[key::drm_minor_limit];
  std::vector<std::unique_ptr<DrmDevice>> drm;
  uint32_t card = 0;
  uint32_t xcp_index = 0;
  for (Value* device : devices) {
    if (!device->has_key(key::drm_card))
      device->set_default(key::drm_card, minors.allocate_number(0, kMinorsOfEachKind), kLowest);
    if (!device->has_key(key::drm_render_minor)) {
      device->set_default(key::drm_render_minor, minors.allocate_number(kFirstRenderMinor),
                          kLowest);
    }
    if (!is_card(*device)) continue;
    if (!device->has_key(key::hwmon_index))
      device->set_default(key::hwmon_index, hwmons.allocate_number(0), kLowest);
    const bool partitionable = (*device)[key::num_xcc] > 1 && (*device)[key::virtual_function] == 0;
    device->set_default(key::xcp_devices,
                        partitionable ? std::max<uint64_t>(7, (*device)[key::num_xcc] - 1) : 0,
                        "one for each further XCC, and at least seven");
    const auto partitions = device->get_list(key::partitions);
    DrmDevice next;
    next.card = card++;
    next.card_minor = (*device)[key::drm_card];
    next.render_minor = (*device)[key::drm_render_minor];
    next.node = -1;
    next.visible = true;
    drm.push_back(std::make_unique<DrmDevice>(next));
    while (next.partition++ < (*device)[key::xcp_devices]) {
      const auto explicit_value =
          next.partition < partitions.size()
              ? partitions[next.partition].find_number(key::drm_render_minor)
              : std::nullopt;
      next.card_minor = minors.allocate_number(next.card_minor, kMinorsOfEachKind);
      next.render_minor =
          explicit_value ? *explicit_value : minors.allocate_number(next.render_minor);
      if (limit != 0 &&
          (next.card_minor >= limit || next.render_minor >= kFirstRenderMinor + limit))
        break;
      next.xcp_index = xcp_index++;
      drm.push_back(std::make_unique<DrmDevice>(next));
    }
  }
  return drm;
}

}  // namespace kfdsim
