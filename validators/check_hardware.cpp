// Finds values that the driver would report as they are, but that no real GPU has.

#include <algorithm>
#include <bit>
#include <format>
#include <map>

#include "generator/catalog/catalog.h"
#include "generator/config/scalar.h"
#include "schemas/machine.h"
#include "validators/check.h"
#include "validators/dumps/view.h"

namespace kfdsim {
namespace {

// A range that includes every GPU in the catalog, with a wide margin.
struct PropertyRange {
  const char* name;
  uint64_t min, max;
  Invariant invariant;
  bool is_zero_unknown = false;
};

constexpr PropertyRange kPropertyRanges[] = {
    {"lds_size_in_kb",
     16,
     2048,
     {"kernels that use shared memory fail to launch, or get the wrong occupancy",
      "give lds_size_kb in KiB, such as 64"}},
    {"num_sdma_engines",
     1,
     16,
     {"ROCr has no DMA engine for copies to and from the host",
      "give num_sdma_engines and num_sdma_xgmi_engines at least one engine for each partition"}},
    {"num_sdma_queues_per_engine",
     1,
     64,
     {"the driver rejects every SDMA queue", "leave num_sdma_queues_per_engine out"}},
    {"num_cp_queues",
     1,
     1024,
     {"the driver has no hardware queue for kernels", "leave num_cp_queues out"}},
    {"wave_front_size",
     32,
     64,
     {"no compiler generates code for this wave size", "give wave_front_size as 32 or 64"}},
    // A real Van Gogh reports 0.
    {"max_engine_clk_fcompute",
     100,
     10'000,
     {"HIP's clockRate and the peak rates derived from it are wrong",
      "give max_engine_clk_fcompute in MHz"},
     true},
};

constexpr Invariant kSimdCount = {
    "HIP reports a fraction of the CUs, and libraries select kernels for a smaller GPU",
    "give simd_count as CUs times simd_per_cu; for a GPU that is this small, lower num_cu_per_sh"};
constexpr Invariant kLineSize = {
    "programs that align buffers to the cache line get misaligned addresses",
    "give each *_line_size as a power of two, in bytes"};
constexpr Invariant kDeviceId = {
    "libdrm, amd-smi and libraries that select by PCI id treat the GPU as that product",
    "give a device_id of this target, or one that no product has"};
constexpr Invariant kPowerCap = {"monitoring and power budgets use the wrong limit",
                                 "give power_cap_default_w and power_cap_w in watts"};

// Board partners raise a product's limit by up to half.
constexpr uint64_t kMaxPowerRatio = 3;
// The highest in the catalog is about 11, on GPUs with few CUs.
constexpr uint64_t kMaxWattsPerCu = 15;

// Some drivers and runtimes report the target of an earlier stepping, or one of the ASIC's aliases.
bool has_target(const Asic& asic, uint32_t target) {
  const Asic* by_alias = find_asic_by_name(format_gfx_name(target));
  const bool is_early_mi300 = asic.gfx_target_version == pack_ip_version(9, 4, 2) &&
                              target >= pack_ip_version(9, 4) && target < pack_ip_version(9, 4, 2);
  return asic.gfx_target_version == target || is_early_mi300 ||
         (by_alias != nullptr && by_alias->gfx_target_version == asic.gfx_target_version);
}

class HardwareChecker {
 public:
  HardwareChecker(const MachineView& view, CheckResult& result) : view_(view), result_(result) {}

  void run_checks() {
    for (const NodeView* node : view_.list_gpus()) {
      const Properties& properties = node->properties;
      if (properties.lines.empty()) continue;
      location_ = std::format("nodes/{}", node->id);
      check_ranges(properties);
      check_simd_count(properties);
      check_line_sizes(*node);
      check_device_id(properties);
      if (node->address && properties["simd_per_cu"] != 0)
        cu_counts_[*node->address] += properties["simd_count"] / properties["simd_per_cu"];
    }
    // A card with an unreadable partition has more CUs than were counted.
    if (std::ranges::any_of(view_.nodes,
                            [](const NodeView& node) { return node.properties.lines.empty(); }))
      cu_counts_.clear();
    for (const CardView& card : view_.cards) {
      location_ = std::format("card{}", card.card_minor);
      if (card.is_amdgpu()) check_power_cap(card);
    }
    if (view_.cards.empty()) result_.unchecked.insert("power1_cap");
  }

 private:
  void check_ranges(const Properties& properties) {
    for (const PropertyRange& range : kPropertyRanges) {
      const auto value = properties.find_number(range.name);
      if (!value || (*value == 0 && range.is_zero_unknown)) {
        result_.unchecked.insert(range.name);
        continue;
      }
      result_.check_condition(*value >= range.min && *value <= range.max, location_,
                              range.invariant, "{} is {}; expected {} to {}", range.name, *value,
                              range.min, range.max);
    }
  }

  // A simd_count that would fit in the CU slots leaves at least half of them inactive. Only APUs
  // are sold like that, so on those it must also equal a product's CU count.
  void check_simd_count(const Properties& properties) {
    const uint64_t simd_count = properties["simd_count"];
    const uint64_t simds_per_cu = properties["simd_per_cu"];
    const uint64_t slot_count = properties["array_count"] * properties["cu_per_simd_array"];
    if (simd_count == 0 || simds_per_cu < 2 || slot_count == 0) return;
    bool is_plausible = simd_count > slot_count;
    if (!is_plausible) {
      const std::vector<Product> products = find_products_by_id(properties["device_id"]);
      const auto has_product_with = [&](uint64_t count) {
        return std::ranges::any_of(products, [&](const Product& product) {
          return product.get_value(key::simd_count).number == count;
        });
      };
      const bool is_apu = !products.empty() && products[0].get_asic().get_number(key::apu) != 0;
      is_plausible =
          has_product_with(simd_count) || (is_apu && !has_product_with(simd_count * simds_per_cu));
    }
    result_.check_condition(is_plausible, location_, kSimdCount,
                            "simd_count {} is only {} CUs in {} slots; it looks like a CU count",
                            simd_count, simd_count / simds_per_cu, slot_count);
  }

  void check_line_sizes(const NodeView& node) {
    std::set<std::pair<uint64_t, uint64_t>> sizes_by_level;
    for (const Properties& cache : node.list_entries("caches")) {
      // The driver shows 0 where it does not know the size.
      if (cache["cache_line_size"] != 0)
        sizes_by_level.emplace(cache["level"], cache["cache_line_size"]);
    }
    if (sizes_by_level.empty()) result_.unchecked.insert("cache_line_size");
    for (const auto& [level, size] : sizes_by_level) {
      result_.check_condition(std::has_single_bit(size), location_, kLineSize,
                              "a level {} cache has cache_line_size {}, which is no power of two",
                              level, size);
    }
  }

  void check_device_id(const Properties& properties) {
    const uint64_t device_id = properties["device_id"];
    const auto target = static_cast<uint32_t>(properties["gfx_target_version"]);
    if (device_id == 0) result_.unchecked.insert("device_id");
    if (device_id == 0 || target == 0) return;
    const std::vector<Product> products = find_products_by_id(device_id);
    if (products.empty()) {
      result_.without_reference.insert(std::format("the target of device_id {:#x}", device_id));
      return;
    }
    const auto matches = [&](const Product& product) {
      return has_target(product.get_asic(), target);
    };
    const Product& first = products[0];
    result_.check_condition(std::ranges::any_of(products, matches), location_, kDeviceId,
                            "device_id {:#x} belongs to a {} ({}), but the target is {}", device_id,
                            format_gfx_name(first.get_asic().gfx_target_version),
                            first.name.empty() ? first.asic : first.name, format_gfx_name(target));
  }

  // The highest plausible limit in watts, and its basis. Empty if there is no reference value.
  std::optional<std::pair<uint64_t, std::string>> find_max_power(const CardView& card) const {
    const auto product = find_product(card.device_id, read_number(card.find_file("revision")));
    const uint64_t watts = product ? product->get_value(key::power_cap_default_w).number : 0;
    if (watts != 0)
      return std::pair(watts * kMaxPowerRatio, std::format("the product has {} W", watts));
    const auto cu_count = card.address ? cu_counts_.find(*card.address) : cu_counts_.end();
    // An APU's limit includes its CPU.
    if (product || cu_count == cu_counts_.end()) return std::nullopt;
    return std::pair(cu_count->second * kMaxWattsPerCu,
                     std::format("the card has {} CUs", cu_count->second));
  }

  void check_power_cap(const CardView& card) {
    constexpr uint64_t kMicrowattsPerWatt = 1'000'000;
    uint64_t watts = 0;
    for (const char* name : {"hwmon/power1_cap", "hwmon/power1_cap_default"})
      watts = std::max(watts, read_number(card.find_file(name)).value_or(0) / kMicrowattsPerWatt);
    if (watts == 0) {
      if (card.device->partial) result_.unchecked.insert("power1_cap");
      return;
    }
    const auto max_power = find_max_power(card);
    if (!max_power) {
      result_.without_reference.insert(
          std::format("the power cap of device_id {:#x}", card.device_id));
      return;
    }
    result_.check_condition(watts <= max_power->first, location_, kPowerCap,
                            "the power cap is {} W; expected at most {} W, because {}", watts,
                            max_power->first, max_power->second);
  }

  const MachineView& view_;
  CheckResult& result_;
  std::string location_;
  std::map<PciAddress, uint64_t> cu_counts_;
};

}  // namespace

void check_hardware(const MachineView& view, CheckResult& result) {
  HardwareChecker(view, result).run_checks();
}

}  // namespace kfdsim
