// Converts merged reports to KFD nodes. The catalog supplies the meaning of values that a tool
// reports in its own units.

#include <algorithm>
#include <format>

#include "common/text.h"
#include "generator/config/scalar.h"
#include "generator/machine/nodes.h"
#include "validators/dumps/cache_runs.h"
#include "validators/dumps/gpu_model.h"
#include "validators/dumps/tools/agent_report.h"

namespace kfdsim {
namespace {

// The nodes that pasted sysfs files describe.
Listing list_existing_nodes(const Dump& dump) {
  Listing listing;
  for (const NodeView& node : MachineView(dump.tree).nodes) {
    if (!node.is_gpu() && !node.is_cpu()) continue;
    AgentReport& report = listing.emplace_back("sysfs");
    report.existing_node = node.id;
    report.is_cpu = node.is_cpu();
    for (const KeyInfo& key : get_node_keys())
      report.set_number(key.name, node.properties.find_number(key.name));
    for (const KeyInfo& key : get_bank_keys())
      report.set_number(key.name, node.get_first_entry("mem_banks").find_number(key.name));
    report.set_number(reported::kGpuId, read_number(node.directory->find("gpu_id")));
    if (dump.numbered) report.set_number(reported::kNodeId, node.id);
  }
  return listing;
}

std::optional<uint64_t> get_slot(const AgentReport& report) {
  return report.find_number("location_id").transform([&](uint64_t location_id) {
    return report.find_number("domain").value_or(0) << 16 | location_id >> 3;
  });
}

uint32_t narrow_number(const AgentReport& report, std::string_view name) {
  return std::min<uint64_t>(report.find_number(name).value_or(0), UINT32_MAX);
}

ProductQuery make_product_query(const AgentReport& report) {
  return {.device_id = narrow_number(report, "device_id"),
          .revision = report.hints.find_number(key::pci_revision_id),
          .gfx_target_version = narrow_number(report, "gfx_target_version"),
          .name = report.hints.get_text(key::marketing_name)};
}

// HSA_OVERRIDE_GFX_VERSION makes the runtime report another target than the driver does. The device
// id and the product name are unaffected.
void correct_overridden_target(AgentReport& report, Dump& dump) {
  ProductQuery query = make_product_query(report);
  const uint32_t shown = std::exchange(query.gfx_target_version, 0);
  if (shown == 0 || report.existing_node) return;
  const auto has_shown_target = [&](const Product& product) {
    return find_asic_by_name(product.asic)->gfx_target_version == shown;
  };
  const std::optional<Product> product = select_product(query);
  if (!product || find_asic_by_target(shown) == nullptr || has_shown_target(*product) ||
      std::ranges::any_of(find_products_by_id(product->device_id), has_shown_target))
    return;
  // Products of several targets can have the same name.
  const auto named = select_product(make_product_query(report));
  if (query.device_id == 0 && named && to_search_key(named->name) == to_search_key(product->name))
    return;
  const uint32_t target = find_asic_by_name(product->asic)->gfx_target_version;
  report.numbers["gfx_target_version"] = target;
  dump.notes.push_back(
      std::format("{}: {} shows {} for device {:#x}, which is {}; to reproduce that, set "
                  "HSA_OVERRIDE_GFX_VERSION={}",
                  format_location({dump.name, report.line}), report.tool, format_gfx_name(shown),
                  product->device_id, format_gfx_name(target), format_dotted_version(shown)));
}

// Until ROCm 5.5, the runtime reported the number of shader arrays as the number of engines. That
// is the case if the other interpretation exceeds the ASIC's arrays, and the CUs do not need it.
void add_array_count(AgentReport& report, const Value& asic) {
  const auto engines = report.find_number(reported::kShaderEngines);
  const uint64_t per_engine = report.find_number("simd_arrays_per_engine").value_or(0);
  if (!engines || per_engine == 0) return;
  const uint64_t asic_arrays =
      asic[key::num_xcc] * asic[key::num_shader_engines] * asic[key::num_shader_arrays_per_engine];
  const bool counts_arrays =
      *engines % per_engine == 0 && *engines * per_engine > asic_arrays &&
      report.find_number(reported::kCuCount) <= *engines * asic[key::num_cu_per_sh];
  report.set_number("array_count", counts_arrays ? *engines : *engines * per_engine);
}

void add_simd_count(AgentReport& report, const Value& asic) {
  if (const auto units = report.find_number(reported::kOpenClUnitCount)) {
    const uint64_t slots = asic[key::num_shader_engines] * asic[key::num_shader_arrays_per_engine] *
                           asic[key::num_cu_per_sh];
    // With GPU_ENABLE_WGP_MODE=0, OpenCL counts CUs on RDNA too.
    const bool counts_pairs = asic[key::simd_per_cu] == 2 && *units * 2 <= slots;
    report.set_number(reported::kCuCount, *units * (counts_pairs ? 2 : 1));
  }
  if (const auto cus = report.find_number(reported::kCuCount)) {
    report.set_number("simd_count",
                      *cus * report.find_number("simd_per_cu").value_or(asic[key::simd_per_cu]));
  }
}

// The number of partitions of the report's card. `slot_size` reports have its PCI slot.
uint64_t infer_partition_count(const AgentReport& report, const Value& typical, size_t slot_size) {
  const uint64_t xccs = typical[key::num_xcc];
  if (xccs == 1) return 1;
  if (const auto simds = report.find_number("simd_count"); simds > 0)
    return std::clamp<uint64_t>((typical[key::simd_count] + *simds / 2) / *simds, 1, xccs);
  if (const auto mode = report.find_number(reported::kComputePartition))
    return std::clamp<uint64_t>(count_partitions(static_cast<fb::ComputePartition>(*mode), xccs), 1,
                                xccs);
  return xccs % slot_size == 0 ? slot_size : xccs;
}

void add_memory_size(AgentReport& report, const Value& typical, uint64_t partition_count) {
  const auto vram = report.find_number(reported::kVramSize);
  if (typical[key::apu] != 0 && typical[key::num_xcc] == 1) {
    if (vram) report.hints.set_member(key::carve_out_size, *vram);
    report.set_number("size_in_bytes", report.hints.find_number(key::gtt_size));
    return;
  }
  if (partition_count > 1 && vram > typical[key::local_mem_size] / 4 * 3) {
    report.hints.set_member(key::local_mem_size, *vram);
  } else {
    report.set_number("size_in_bytes", vram);
  }
  report.set_number("size_in_bytes", report.find_number(reported::kOpenClMemorySize));
}

// Adds the KFD properties that follow from the report's other values.
void derive_kfd_properties(AgentReport& report, const Value& typical, size_t slot_size) {
  const Value asic = find_asic_by_name(typical.get_text(key::asic))->get_defaults();
  add_simd_count(report, asic);
  add_array_count(report, asic);
  const uint64_t partition_count = infer_partition_count(report, typical, slot_size);
  if (partition_count > 1 && !report.find_number("simd_count"))
    report.set_number("num_xcc", typical[key::num_xcc] / partition_count);
  add_memory_size(report, typical, partition_count);
  report.set_number("gfx_target_version", typical[key::gfx_target_version]);
  report.set_number("max_engine_clk_fcompute", report.find_number(reported::kTopShaderClock));
  report.set_number("mem_clk_max", report.find_number(reported::kTopMemoryClock));
  Value& hints = report.hints;
  if (typical[key::num_xcc] == 1) hints.erase_member(key::memory_partition);
  const auto max_power = hints.find_number(key::power_cap_max_w).or_else([&] {
    return typical.find_number(key::power_cap_max_w);
  });
  const uint64_t default_power = typical.get_number_or_zero(key::power_cap_default_w);
  if (max_power && hints.find_number(key::power_cap_w) > max_power)
    hints.set_member(key::power_cap_max_w, hints[key::power_cap_w]);
  if (hints.has_key(key::power_cap_max_w) && hints[key::power_cap_max_w] < default_power) {
    hints.set_member(key::power_cap_default_w,
                     hints.find_number(key::power_cap_w).value_or(hints[key::power_cap_max_w]));
  }
}

// The SMI tools print N/A for most values of a card's later partitions.
void inherit_from_first_partition(AgentReport& report, const AgentReport& first) {
  for (const std::string_view name : std::initializer_list<std::string_view>{
           "device_id", "gfx_target_version", reported::kCuCount, reported::kComputePartition})
    report.set_number(name, first.find_number(name));
  report.hints.merge_defaults(first.hints);
}

class ReportCompleter {
 public:
  ReportCompleter(std::vector<AgentReport>& reports, Dump& dump) : reports_(reports), dump_(dump) {
    for (const AgentReport& report : reports_) {
      if (const auto slot = get_slot(report); slot && !report.is_cpu) ++slot_sizes_[*slot];
    }
  }

  void complete_reports() {
    for (AgentReport& report : reports_) {
      if (report.is_cpu) continue;
      correct_overridden_target(report, dump_);
      const bool is_partition = is_next_partition(report);
      if (is_partition) inherit_from_first_partition(report, *first_partition_);
      const Value& typical = find_typical_values(report);
      const auto slot = get_slot(report);
      // rocminfo and clinfo print no domain, so equal addresses may be different cards.
      const size_t slot_size =
          std::max(slot && report.find_number("domain") ? slot_sizes_[*slot] : 1,
                   1 + count_following_partitions(report));
      derive_kfd_properties(report, typical, slot_size);
      if (is_partition) {
        assign_partition_address(report);
        continue;
      }
      first_partition_ = &report;
      partition_index_ = 1;
      partition_count_ = infer_partition_count(report, typical, slot_size);
      // Only an address marks nodes as the partitions of one card.
      if (partition_count_ == 1 || slot) continue;
      const PciAddress address = {0, ++assumed_bus_ % 256 << 8};
      report.set_address(address);
      report.hints.set_member(key::pci_address, address.to_string(), make_assumed_origin());
    }
  }

 private:
  size_t count_following_partitions(const AgentReport& report) const {
    const auto following = std::span(reports_).subspan(&report - reports_.data() + 1);
    return std::ranges::find(following, false, &AgentReport::lacks_pci_ids) - following.begin();
  }

  bool is_next_partition(const AgentReport& report) const {
    if (first_partition_ == nullptr || partition_index_ >= partition_count_) return false;
    const auto device_id = report.find_number("device_id");
    return get_slot(report).value_or(*get_slot(*first_partition_)) == get_slot(*first_partition_) &&
           (!device_id || device_id == first_partition_->find_number("device_id")) &&
           report.find_number("gfx_target_version")
                   .value_or(first_partition_->numbers["gfx_target_version"]) ==
               first_partition_->numbers["gfx_target_version"];
  }

  // Some tools print the card's address for each of its partitions.
  void assign_partition_address(AgentReport& report) {
    const uint64_t first = first_partition_->numbers["location_id"];
    report.set_number("domain", first_partition_->find_number("domain"));
    if (report.find_number("location_id").value_or(first) == first && first % 8 == 0)
      report.numbers["location_id"] = first + partition_index_;
    ++partition_index_;
  }

  // The result has the right ASIC. The importer chooses the product again, from the derived values.
  const Value& find_typical_values(const AgentReport& report) {
    const ProductQuery query = make_product_query(report);
    const auto [entry, is_new] = models_.try_emplace(
        std::tuple(query.device_id, query.revision, query.gfx_target_version, query.name));
    if (is_new) entry->second = find_gpu_model(query);
    if (entry->second) return entry->second->typical;
    throw_error_at(
        {dump_.name, report.line},
        "this {} output {}. Missing: the GPU's gfx target{}; add the output of rocminfo or "
        "'amd-smi static'",
        report.tool,
        query.device_id != 0
            ? std::format("has device id {:#x}, which is not in the catalog", query.device_id)
        : query.name.empty() ? "does not identify the GPU"
                             : std::format("names '{}', which is not in the catalog", query.name),
        query.device_id != 0 ? "" : " or device id");
  }

  std::vector<AgentReport>& reports_;
  Dump& dump_;
  std::map<uint64_t, size_t> slot_sizes_;
  std::map<std::tuple<uint32_t, std::optional<uint32_t>, uint32_t, std::string>,
           std::optional<GpuModel>>
      models_;
  AgentReport* first_partition_ = nullptr;
  uint64_t partition_index_ = 0;
  uint64_t partition_count_ = 0;
  uint32_t assumed_bus_ = 0;
};

template <typename Keys>
void add_missing_properties(Tree& node, std::string_view file, const Keys& keys,
                            const AgentReport& report) {
  if (Properties(node.find(file)).is_complete()) return;
  for (const KeyInfo& key : keys) {
    const auto value = report.find_number(key.name);
    if (value && !Properties(node.find(file)).find_text(key.name))
      add_property(node, file, key.name, std::to_string(*value));
  }
}

void add_node_files(Tree& node, const AgentReport& report) {
  add_missing_properties(node, "properties", get_node_keys(), report);
  add_missing_properties(node, "mem_banks/0/properties", get_bank_keys(), report);
  const auto gpu_id = report.find_number(reported::kGpuId);
  if (gpu_id && node.find("gpu_id") == nullptr)
    node.add_file("gpu_id", std::format("{}\n", *gpu_id), 0);
  if (node.find("caches") != nullptr) return;
  size_t index = 0;
  for (const CacheKindNames& kind : kCacheKinds) {
    const auto size = report.find_number(kind.size_field.get_name());
    if (!size) continue;
    const std::string file = std::format("caches/{}/properties", index++);
    add_property(node, file, "level", std::to_string(kind.level));
    add_property(node, file, "size", std::to_string(*size));
    add_property(node, file, "type", std::to_string(kind.type));
  }
}

}  // namespace

void add_reports(Dump& dump, std::vector<Listing> listings) {
  listings.insert(listings.begin(), list_existing_nodes(dump));
  std::vector<AgentReport> reports = merge_listings(listings, dump);
  ReportCompleter(reports, dump).complete_reports();
  add_fabric_hints(reports);
  // The SMI tools list GPUs by PCI address, which need not be KFD's order.
  const auto find_node_id = [](const AgentReport& report) {
    return report.find_number(reported::kNodeId);
  };
  if (!std::ranges::contains(reports | std::views::transform(find_node_id),
                             std::optional<uint64_t>()))
    std::ranges::stable_sort(reports, {}, find_node_id);
  const auto nodes = list_numbered_children(dump.tree.find(std::format("{}/nodes", kTopologyPath)));
  uint32_t next_id = nodes.empty() ? 0 : nodes.rbegin()->first + 1;
  for (AgentReport& report : reports) {
    if (!report.existing_node) dump.numbered = false;
    const uint32_t id = report.existing_node ? *report.existing_node : next_id++;
    add_node_files(ensure_node_directory(dump, id), report);
    dump.hints[id] = std::move(report.hints);
  }
}

}  // namespace kfdsim
