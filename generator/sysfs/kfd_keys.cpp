// Follows node_show, mem_show, kfd_cache_show, iolink_show and sysprops_show of kfd_topology.c.
#include "generator/sysfs/kfd_keys.h"

namespace kfdsim {
namespace {

using enum DiffCategory;
using enum OnCpu;

#define OF(expression) []([[maybe_unused]] const auto& it) -> uint64_t { return (expression); }
// A key that shows one field of the card as it is.
#define CARD(name, category, on_cpu, field) \
  {{name, category, on_cpu, key::field}, OF(it.card->field)}

constexpr Key<Node> kNodeKeys[] = {
    {{"cpu_cores_count", host}, OF(it.cpu != nullptr ? it.cpu->cores : 0)},
    {{"simd_count", hardware, zero}, OF(it.gpu->cu_count * it.card->simd_per_cu)},
    {{"mem_banks_count", hardware}, OF(1)},
    {{"caches_count", board}, OF(it.caches.size())},
    {{"io_links_count", host}, OF(it.io_links.size())},
    {{"p2p_links_count", host}, OF(it.p2p_links.size())},
    {{"cpu_core_id_base", host}, OF(it.cpu != nullptr ? it.cpu->apic_id_base : 0)},
    {{"simd_id_base", identity, zero}, OF(it.gpu->simd_id_base)},
    CARD("max_waves_per_simd", hardware, zero, max_waves_per_simd),
    CARD("lds_size_in_kb", hardware, zero, lds_size_kb),
    {{"gds_size_in_kb", hardware}, OF(0)},
    CARD("num_gws", board, zero, num_gws),
    CARD("wave_front_size", hardware, zero, wave_front_size),
    {{"array_count", hardware, zero}, OF(count_arrays_per_xcc(*it.card) * it.gpu->num_xcc)},
    CARD("simd_arrays_per_engine", hardware, zero, num_shader_arrays_per_engine),
    CARD("cu_per_simd_array", hardware, zero, num_cu_per_sh),
    CARD("simd_per_cu", hardware, zero, simd_per_cu),
    CARD("max_slots_scratch_cu", hardware, zero, max_slots_scratch_cu),
    CARD("gfx_target_version", hardware, zero, gfx_target_version),
    CARD("vendor_id", hardware, zero, vendor_id),
    CARD("device_id", hardware, zero, device_id),
    {{"location_id", identity, zero}, OF(it.gpu->location_id)},
    {{"domain", identity, zero}, OF(it.card->domain)},
    {{"drm_render_minor", identity, zero}, OF(it.gpu->render_minor)},
    {{"hive_id", identity}, OF(it.hive_id)},
    {{"num_sdma_engines", hardware, zero}, OF(it.gpu->num_sdma_engines)},
    {{"num_sdma_xgmi_engines", hardware, zero}, OF(it.gpu->num_sdma_xgmi_engines)},
    CARD("num_sdma_queues_per_engine", hardware, zero, num_sdma_queues_per_engine),
    CARD("num_cp_queues", hardware, zero, num_cp_queues),
    CARD("cwsr_size", hardware, zero, cwsr_size),
    CARD("ctl_stack_size", hardware, zero, ctl_stack_size),
    CARD("max_engine_clk_fcompute", board, nothing, max_engine_clk_fcompute),
    {{"local_mem_size", driver, nothing},
     OF(it.machine->driver->shows_local_mem_size ? it.gpu->memory_size : 0)},
    CARD("fw_version", board, nothing, fw_version),
    CARD("capability", hardware, nothing, capability),
    CARD("capability2", hardware, nothing, capability2),
    CARD("debug_prop", hardware, nothing, debug_prop),
    CARD("sdma_fw_version", board, nothing, sdma_fw_version),
    {{"unique_id", identity, nothing}, OF(it.gpu->unique_id)},
    {{"num_xcc", hardware, nothing}, OF(it.gpu->num_xcc)},
    {{"max_engine_clk_ccompute", host}, OF(it.machine->host->cpu_clock_mhz)},
};

constexpr Key<Bank> kBankKeys[] = {
    {{"heap_type", host}, OF(it.heap_type)},
    {{"size_in_bytes", hardware}, OF(it.size)},
    {{"flags", hardware}, OF(0)},
    {{"width", hardware, value, key::mem_width}, OF(it.width)},
    {{"mem_clk_max", board, value, key::mem_clk_max}, OF(it.clock_mhz)},
};

constexpr Key<Cache> kCacheKeys[] = {
    {{"processor_id_low", identity}, OF(it.processor_id)},
    {{"level", hardware}, OF(it.level)},
    {{"size", hardware}, OF(it.size_kb)},
    {{"cache_line_size", driver}, OF(it.line_size)},
    {{"cache_lines_per_tag", driver}, OF(0)},
    {{"association", driver}, OF(0)},
    {{"latency", driver}, OF(0)},
    {{"type", hardware}, OF(it.type)},
};

constexpr Key<Link> kLinkKeys[] = {
    {{"type", hardware}, OF(it.type)},
    {{"version_major", driver}, OF(0)},
    {{"version_minor", driver}, OF(0)},
    {{"node_from", identity}, OF(it.from)},
    {{"node_to", identity}, OF(it.to)},
    {{"weight", host}, OF(it.weight)},
    {{"min_latency", driver}, OF(0)},
    {{"max_latency", driver}, OF(0)},
    {{"min_bandwidth", host}, OF(it.min_bandwidth)},
    {{"max_bandwidth", host}, OF(it.max_bandwidth)},
    {{"recommended_transfer_size", driver}, OF(0)},
    {{"recommended_sdma_engine_id_mask", driver}, OF(it.sdma_mask)},
    {{"flags", host}, OF(it.flags)},
};

constexpr Key<Machine> kSystemKeys[] = {
    {{"platform_oem", host, value, key::platform_oem}, OF(it.host->platform_oem)},
    {{"platform_id", host, value, key::platform_id}, OF(it.host->platform_id)},
    {{"platform_rev", host, value, key::platform_rev}, OF(it.host->platform_rev)},
};

#undef CARD
#undef OF

template <typename Keys>
const KeyInfo* find_in_table(const Keys& keys, std::string_view name) {
  const auto found = std::ranges::find(keys, name, &KeyInfo::name);
  return found == std::end(keys) ? nullptr : found;
}

}  // namespace

std::span<const Key<Node>> get_node_keys() { return kNodeKeys; }
std::span<const Key<Bank>> get_bank_keys() { return kBankKeys; }
std::span<const Key<Cache>> get_cache_keys() { return kCacheKeys; }
std::span<const Key<Link>> get_link_keys() { return kLinkKeys; }
std::span<const Key<Machine>> get_system_keys() { return kSystemKeys; }

const KeyInfo* find_key(PropertyFile file, std::string_view name) {
  switch (file) {
    case PropertyFile::node: return find_in_table(kNodeKeys, name);
    case PropertyFile::bank: return find_in_table(kBankKeys, name);
    case PropertyFile::link: return find_in_table(kLinkKeys, name);
    case PropertyFile::system: return find_in_table(kSystemKeys, name);
    case PropertyFile::cache: break;
  }
  return name == kSiblingMapKey.name ? &kSiblingMapKey : find_in_table(kCacheKeys, name);
}

std::vector<std::string> list_kfd_key_names() {
  std::vector<std::string> names;
  const auto add = [&](const auto& keys) {
    for (const KeyInfo& key : keys) names.emplace_back(key.name);
  };
  add(kNodeKeys);
  add(kBankKeys);
  add(kCacheKeys);
  add(kLinkKeys);
  add(kSystemKeys);
  return names;
}

bool has_kfd_key(const Driver& driver_features, std::string_view name) {
  return std::ranges::find(driver_features.absent_keys, name) == driver_features.absent_keys.end();
}

}  // namespace kfdsim
