// AMDGPU_INFO and the driver's version, answered from the same Machine as sysfs.
#include <array>
#include <format>

#include "schemas/machine.h"
#include "sim/abi/tiling.h"
#include "sim/drm/drm.h"
#include "sim/memory/gpu_memory.h"
#include "sim/support/clock.h"

namespace kfdsim::sim {
namespace {

struct Query {
  const Machine& machine;
  const DrmDevice& device;
  const Card& card;
  const LiveState& live;
  const drm::Info& args;

  template <typename T>
  void write_result(const T& value) const {
    copy_to_client(args.return_pointer, &value, std::min<size_t>(args.return_size, sizeof value));
  }

  const GpuNode* find_node() const {
    return device.node < 0 ? nullptr : machine.nodes[device.node].get();
  }
};

uint64_t get_min_clock_khz(const std::vector<uint32_t>& levels_mhz, uint32_t top_mhz) {
  return uint64_t{1000} * (levels_mhz.empty() ? top_mhz : std::ranges::min(levels_mhz));
}

void query_device_info(const Query& query) {
  const Card& card = query.card;
  const bool wide_addresses = card.gc_version >= pack_ip_version(9);
  constexpr uint64_t kReservedTop = (uint64_t{4} << 20) + (1 << 16);
  drm::DeviceInfo info{
      .device_id = card.device_id,
      .chip_rev = card.revision_id,
      .external_rev = card.revision_id + card.external_revision_offset,
      .pci_rev = card.pci_revision_id,
      .family = card.family_id,
      .num_shader_engines = card.num_shader_engines,
      .num_shader_arrays_per_engine = card.num_shader_arrays_per_engine,
      .gpu_counter_freq_khz = kGpuClockHz / 1000,
      .max_engine_clock_khz = card.max_engine_clk_fcompute * uint64_t{1000},
      .max_memory_clock_khz = card.mem_clk_max * uint64_t{1000},
      .cu_active_number = card.simd_count / card.simd_per_cu,
      .num_hw_gfx_contexts = 8,
      .pcie_gen = card.pcie_generation,
      .ids_flags = card.apu ? 1U : 0U,
      .virtual_address_offset = kGpuAddressBase,
      .virtual_address_max =
          wide_addresses ? kUserAddressLimit : (uint64_t{1} << 40) - kReservedTop,
      .virtual_address_alignment = kPageBytes,
      .pte_fragment_size = 2 << 20,
      .gart_page_size = kPageBytes,
      .vram_type = card.vram_type,
      .vram_bit_width = card.mem_width,
      .wave_front_size = card.wave_front_size,
      .num_cu_per_sh = card.num_cu_per_sh,
      .pcie_num_lanes = card.pcie_lanes,
      .high_va_offset = wide_addresses ? -kUserAddressLimit : 0,
      .high_va_max = wide_addresses ? -kReservedTop : 0,
      .min_engine_clock_khz = get_min_clock_khz(card.sclk_levels, card.max_engine_clk_fcompute),
      .min_memory_clock_khz = get_min_clock_khz(card.mclk_levels, card.mem_clk_max),
      .mall_bytes = card.l3_size_kb * uint64_t{1024},
  };
  // The driver reports these only if the firmware's IP discovery table has them.
  if (card.gc_version >= pack_ip_version(11)) {
    info.tcp_cache_kb = card.l1_size_kb;
    info.num_sqc_per_wgp = 1;
    info.sqc_data_cache_kb = card.scalar_cache_size_kb;
    info.sqc_inst_cache_kb = card.icache_size_kb;
    info.gl1c_cache_kb = card.gl1_size_kb;
    info.gl2c_cache_kb = card.l2_size_kb;
  }
  // The table has four rows, so further engines go to its unused columns.
  for (uint32_t engine = 0; engine < card.num_shader_engines; ++engine) {
    for (uint32_t array = 0; array < card.num_shader_arrays_per_engine; ++array) {
      const uint32_t column = array + engine / 4 * card.num_shader_arrays_per_engine;
      if (column < 4) info.cu_bitmap[engine % 4][column] = get_cu_mask(card, 0, engine, array);
    }
  }
  query.write_result(info);
}

// Only the registers that libdrm reads to initialise. Tiling and raster set-up is all zeros.
uint32_t get_register_value(const Card& card, uint32_t offset) {
  constexpr uint32_t kAddressConfig = 0x263e, kFirstTileMode = 0x2644;
  if (offset == kAddressConfig) return get_address_config(card.gc_version);
  check_or_throw_errno(card.gc_version < pack_ip_version(9), EFAULT);
  const uint32_t tile = offset - kFirstTileMode, macro_tile = tile - kTileModes.size();
  if (tile < kTileModes.size()) return kTileModes[tile];
  if (macro_tile < kMacroTileModes.size()) return kMacroTileModes[macro_tile];
  // Disabled back ends, raster configuration and memory banks.
  check_or_throw_errno(offset == 0x263d || offset == 0xa0d4 || offset == 0xa0d5 || offset == 0x9d8,
                       EFAULT);
  return 0;
}

void read_registers(const Query& query) {
  std::array<uint32_t, 128> values{};
  const uint32_t count = query.args.parameters[1];
  check_or_throw_errno(count <= values.size());
  for (uint32_t i = 0; i < count; ++i) {
    values[i] = get_register_value(query.card, query.args.parameters[0] + i);
  }
  copy_to_client(query.args.return_pointer, values.data(),
                 std::min(query.args.return_size, 4 * count));
}

struct Heaps {
  drm::HeapInfo vram, visible_vram, gtt;
};

Heaps compute_heaps(const Query& query) {
  const Card& card = query.card;
  const bool vram_comes_from_gtt = has_vram_in_gtt(card);
  uint64_t vram_used = card.vram_used, gtt_used = card.gtt_used;
  for (const auto& node : query.machine.nodes) {
    if (node->card != query.device.card) continue;
    const NodeUsage usage = query.live.get_node_usage(node->gpu_id);
    (vram_comes_from_gtt ? gtt_used : vram_used) += usage.vram_bytes;
    gtt_used += usage.gtt_bytes;
  }
  const auto heap = [](uint64_t total, uint64_t usable, uint64_t used) {
    return drm::HeapInfo{total, usable, std::min(used, total), usable * 3 / 4};
  };
  const uint64_t usable =
      get_vram_size(card) - std::min(get_vram_size(card), kPageTableReserveBytes);
  const uint64_t visible = get_visible_vram_size(card);
  return {heap(get_vram_size(card), usable, vram_used),
          heap(visible, std::min(visible, usable), vram_used),
          heap(card.gtt_size, card.gtt_size, gtt_used)};
}

void query_usable_sizes(const Query& query) {
  const Heaps all = compute_heaps(query);
  query.write_result(
      std::array{all.vram.usable_bytes, all.visible_vram.usable_bytes, all.gtt.usable_bytes});
}

enum HwIp : uint32_t { kGraphics, kCompute, kDma, kHwIpCount = 10 };

// The video engines are not simulated, so they report no rings.
void query_hw_ip_info(const Query& query) {
  const Card& card = query.card;
  const uint32_t type = query.args.parameters[0];
  check_or_throw_errno(type < kHwIpCount && query.args.parameters[1] == 0);
  if (type > kDma) return query.write_result(drm::HwIpInfo{});
  const bool compute_only =
      card.gc_version >= pack_ip_version(9, 4, 1) && card.gc_version < pack_ip_version(10);
  const uint32_t rings[] = {compute_only ? 0U : 1U,
                            card.gc_version >= pack_ip_version(11) ? 4U : 8U,
                            card.num_sdma_engines + card.num_sdma_xgmi_engines};
  const uint32_t version = type == kDma ? card.sdma_version : card.gc_version;
  query.write_result(drm::HwIpInfo{
      .version_major = get_major(version),
      .version_minor = get_minor(version),
      .ib_start_alignment = type == kDma ? 256U : 32U,
      .ib_size_alignment = type == kDma ? 4U : 32U,
      .available_rings = static_cast<uint32_t>((uint64_t{1} << rings[type]) - 1),
      .ip_discovery_version =
          get_major(version) << 16 | get_minor(version) << 8 | get_stepping(version),
  });
}

void query_hw_ip_count(const Query& query) {
  const uint32_t type = query.args.parameters[0];
  check_or_throw_errno(type < kHwIpCount);
  if (type > kDma) throw_unimplemented("AMDGPU_INFO_HW_IP_COUNT of a video engine", EINVAL);
  const GpuNode* node = query.find_node();
  if (type != kDma) return query.write_result(node != nullptr ? node->num_xcc : 1U);
  query.write_result(node != nullptr ? node->num_sdma_engines + node->num_sdma_xgmi_engines
                                     : query.card.num_sdma_engines);
}

void query_firmware_version(const Query& query) {
  constexpr uint32_t kMec = 0x08, kSdma = 0x0b, kTrustedApplication = 0x13;
  // By the query's number; the names are those of sysfs's fw_version directory.
  constexpr const char* kNames[] = {
      nullptr, "vce",  "uvd", "mc",   "me",   "pfp",      "ce",       "rlc",      "mec",  nullptr,
      "smc",   "sdma", "sos", "asd",  "vcn",  "rlc_srlc", "rlc_srlg", "rlc_srls", "dmcu", "ta_xgmi",
      "dmcub", "toc",  "cap", "rlcp", "rlcv", "mes_kiq",  "mes",      "imu",      "vpe"};
  const uint32_t type = query.args.parameters[0];
  check_or_throw_errno(type < std::size(kNames) && kNames[type] != nullptr &&
                       query.args.parameters[1] == 0);
  const Card& card = query.card;
  const uint32_t index = query.args.parameters[2];
  std::string_view name = kNames[type];
  if (type == kMec) {
    check_or_throw_errno(index <= 1);
    if (index == 1) name = "mec2";
  } else if (type == kSdma) {
    check_or_throw_errno(index < card.num_sdma_engines + card.num_sdma_xgmi_engines);
  } else if (type == kTrustedApplication) {
    constexpr uint32_t kFirstIndex = 2;
    constexpr const char* kApplications[] = {"ta_xgmi", "ta_ras", "ta_hdcp",
                                             "ta_dtm",  "ta_rap", "ta_securedisplay"};
    check_or_throw_errno(index - kFirstIndex < std::size(kApplications));
    name = kApplications[index - kFirstIndex];
  }
  uint32_t version = name == "mec"    ? card.fw_version
                     : name == "sdma" ? card.sdma_fw_version
                     : name == "mes"  ? card.mes_revision
                                      : 0;
  for (const auto& firmware : card.firmware) {
    if (firmware->name == name) version = firmware->version;
  }
  // Only MES has its feature version in the same word. The others are not in the Machine.
  if (name.starts_with("mes"))
    return query.write_result(std::array{version & 0xfff, version >> 24});
  query.write_result(std::array{version, 0U});
}

void query_vbios(const Query& query) {
  constexpr uint32_t kInfo = 3;
  if (query.args.parameters[0] != kInfo) throw_unimplemented("the VBIOS image", EINVAL);
  drm::VbiosInfo info{};
  query.card.marketing_name.copy(info.name, sizeof info.name - 1);
  query.card.vbios_version.copy(info.part_number, sizeof info.part_number - 1);
  query.write_result(info);
}

uint32_t compute_load_percent(const Query& query) {
  uint32_t summed = 0;
  for (const auto& node : query.machine.nodes) {
    if (node->card == query.device.card)
      summed +=
          std::min(query.live.get_node_usage(node->gpu_id).busy_percent, 100U) * node->num_xcc;
  }
  return compute_busy_percent(query.card, summed);
}

uint32_t get_sensor_value(const Query& query, uint32_t type) {
  const Card& card = query.card;
  switch (type) {
    case 0x1: return card.sclk_mhz;
    case 0x2: return card.mclk_mhz;
    case 0x3: return 1000 * (has_partitions(card) ? card.temp_junction_c : card.temp_edge_c);
    case 0x4: return compute_load_percent(query);
    case 0x5:
    case 0xc: return card.power_w;
    case 0x6:  // the northbridge voltage, as in hwmon
      check_or_throw_errno(is_integrated(card));
      return card.voltage_gfx_mv;
    case 0x7: return card.voltage_gfx_mv;
    case 0x8:
    case 0x9: throw_unimplemented("AMDGPU_INFO_SENSOR_STABLE_PSTATE", EINVAL);
    case 0xa: return card.max_engine_clk_fcompute;
    case 0xb: return card.mem_clk_max;
    default: throw_errno(EINVAL);
  }
}

void query_ras_features(const Query& query) {
  const uint64_t mask = get_ras_features(query.card);
  check_or_throw_errno(mask != 0);
  // The upper half has the supported blocks, and the lower half the enabled ones.
  query.write_result(mask << 32 | mask);
}

// Buffers are never moved, evicted or faulted in.
void query_zero_counter(const Query& query) { query.write_result(uint64_t{0}); }

struct QueryType {
  uint32_t number;
  const char* name;
  void (*handler)(const Query&) = nullptr;  // null where it is not simulated
};

constexpr QueryType kQueries[] = {
    {0x00, "ACCEL_WORKING", [](const Query& query) { query.write_result(1U); }},
    {0x01, "CRTC_FROM_ID"},
    {0x02, "HW_IP_INFO", query_hw_ip_info},
    {0x03, "HW_IP_COUNT", query_hw_ip_count},
    {0x05, "TIMESTAMP", [](const Query& query) { query.write_result(read_gpu_clock_ticks()); }},
    {0x0e, "FW_VERSION", query_firmware_version},
    {0x0f, "NUM_BYTES_MOVED", query_zero_counter},
    {0x10, "VRAM_USAGE",
     [](const Query& query) { query.write_result(compute_heaps(query).vram.used_bytes); }},
    {0x11, "GTT_USAGE",
     [](const Query& query) { query.write_result(compute_heaps(query).gtt.used_bytes); }},
    {0x13, "GDS_CONFIG"},
    {0x14, "VRAM_GTT", query_usable_sizes},
    {0x15, "READ_MMR_REG", read_registers},
    {0x16, "DEV_INFO", query_device_info},
    {0x17, "VIS_VRAM_USAGE",
     [](const Query& query) { query.write_result(compute_heaps(query).visible_vram.used_bytes); }},
    {0x18, "NUM_EVICTIONS", query_zero_counter},
    {0x19, "MEMORY", [](const Query& query) { query.write_result(compute_heaps(query)); }},
    {0x1a, "VCE_CLOCK_TABLE"},
    {0x1b, "VBIOS", query_vbios},
    {0x1c, "NUM_HANDLES"},
    {0x1d, "SENSOR",
     [](const Query& query) {
       query.write_result(get_sensor_value(query, query.args.parameters[0]));
     }},
    {0x1e, "NUM_VRAM_CPU_PAGE_FAULTS", query_zero_counter},
    {0x1f, "VRAM_LOST_COUNTER"},
    {0x20, "RAS_ENABLED_FEATURES", query_ras_features},
    {0x21, "VIDEO_CAPS"},
    {0x22, "MAX_IBS"},
    {0x23, "GPUVM_FAULT"},
    {0x24, "UQ_FW_AREAS"},
};

const QueryType* find_query(uint32_t number) {
  const QueryType* found = std::ranges::find(kQueries, number, &QueryType::number);
  return found == std::end(kQueries) ? nullptr : found;
}

void write_string(drm::Text& text, std::string_view value) {
  if (text.address != 0)
    copy_to_client(text.address, value.data(), std::min(text.length, value.size()));
  text.length = value.size();
}

}  // namespace

const DrmDevice* find_amdgpu_device(const Machine& machine, uint32_t minor) {
  for (const auto& device : machine.drm_devices) {
    if (device->card_minor == minor || device->render_minor == minor) return device.get();
  }
  return nullptr;
}

bool has_vram_in_gtt(const Card& card) { return get_vram_size(card) != card.local_mem_size; }

std::string drm::Info::format_fields() const {
  const QueryType* type = find_query(query);
  return (type != nullptr ? type->name : std::format("query={:#x}", query)) +
         std::format(" parameter={:#x} size={}", parameters[0], return_size);
}

void handle_info(DrmCall& call, drm::Info& args) {
  const Machine& machine = *call.snapshot.machine;
  const DrmDevice* device = find_amdgpu_device(machine, call.minor);
  const QueryType* type = find_query(args.query);
  check_or_throw_errno(device != nullptr && type != nullptr && args.return_size != 0 &&
                       args.return_pointer != 0);
  if (type->handler == nullptr)
    throw_unimplemented(std::format("AMDGPU_INFO_{}", type->name), EINVAL);
  type->handler({machine, *device, *machine.cards[device->card], call.live, args});
}

void handle_version(DrmCall& call, drm::Version& args) {
  const Machine& machine = *call.snapshot.machine;
  const auto other = std::ranges::find_if(machine.other_devices, [&](const auto& device) {
    return device->drm_card == call.minor ||
           (call.minor != 0 && device->drm_render_minor == call.minor);
  });
  const bool is_amdgpu = other == machine.other_devices.end();
  args.major = is_amdgpu ? 3 : 1;
  args.minor = is_amdgpu ? machine.driver->drm_interface_minor : 0;
  args.patch_level = 0;
  write_string(args.name, is_amdgpu ? "amdgpu" : (*other)->driver);
  // Linux 6.12, which has interface 3.61, reports no driver date.
  write_string(args.date, is_amdgpu && args.minor < 61 ? "20150101" : "0");
  write_string(args.description, is_amdgpu ? "AMD GPU" : (*other)->driver);
}

}  // namespace kfdsim::sim
