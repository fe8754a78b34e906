// Typical board values, for the keys that neither the config nor the catalog gives.

#include <bit>
#include <format>

#include "common/text.h"
#include "generator/machine/card.h"
#include "generator/machine/ip_versions.h"
#include "generator/machine/performance_level.h"

namespace kfdsim {
namespace {

constexpr std::string_view kTypical = "typical of such a board";
constexpr std::string_view kIdle = "an idle GPU";
constexpr uint64_t kMiB = 1 << 20;

bool is_instinct(const Value& card) {
  return card[key::gc_version] < pack_ip_version(10) && card[key::pci_class] != 0x030000 &&
         card[key::gc_version] >= pack_ip_version(9);
}

void fill_bars(Value& card) {
  for (const NumberKey key :
       {key::vram_aperture_bytes, key::doorbell_aperture_bytes, key::register_aperture_bytes}) {
    if (!card.has_key(key) || std::has_single_bit(card[key])) continue;
    throw_error_at(card.get_location(key), "a BAR's size is a power of two; try {}",
                   format_exact_size(std::bit_ceil(card[key])));
  }
  if (card.has_key(key::vram_aperture_bytes)) {
    const uint64_t vram =
        card[key::carve_out_size] != 0 ? card[key::carve_out_size] : card[key::local_mem_size];
    const bool covers = card[key::vram_aperture_bytes] >= vram;
    if (card.find_number(key::large_bar).value_or(covers) != covers) {
      throw_error_at(card.get_location(key::large_bar),
                     "large_bar={} conflicts with vram_aperture_bytes={} (VRAM is {}); remove one",
                     !covers, format_exact_size(card[key::vram_aperture_bytes]),
                     format_exact_size(vram));
    }
    card.set_default(key::large_bar, covers, "whether vram_aperture_bytes covers all of VRAM");
  }
  card.set_default(key::large_bar,
                   card[key::gc_version] >= pack_ip_version(9) || card[key::apu] != 0, kTypical);
  card.set_default(key::doorbell_aperture_bytes, 2 * kMiB, kTypical);
  card.set_default(key::register_aperture_bytes, kMiB, kTypical);
}

void fill_memory_pools(Value& card, const Driver& driver, uint64_t host_memory_bytes) {
  const bool carves_out = card[key::apu] != 0 && card[key::num_xcc] == 1;
  const Value& bank = card.get_member(key::local_mem_size);
  const bool is_bank_explicit = bank.origin.is_explicit();
  if (carves_out && !is_bank_explicit &&
      (card.has_key(key::gtt_size) || card.has_key(key::carve_out_size))) {
    const uint64_t gtt = card.find_number(key::gtt_size).value_or(bank.number);
    const uint64_t carve_out = card.get_number_or_zero(key::carve_out_size);
    const bool prefers = driver.apu_prefers_carve_out && carve_out >= gtt;
    card.set_member(
        key::local_mem_size, prefers ? carve_out : gtt,
        make_rule_origin(prefers ? "the carve-out, which is at least the GTT" : "an APU's GTT"));
  }
  card.set_default(key::carve_out_size, carves_out ? 512 * kMiB : 0, "firmware's usual choice");
  card.set_default(key::gtt_size,
                   carves_out ? card[key::local_mem_size] : host_memory_bytes / 2 / 4096 * 4096,
                   carves_out ? "an APU's memory" : "half of the host's memory");
  card.set_default(
      key::vram_vendor,
      card[key::apu] != 0 || card[key::gc_version] < pack_ip_version(9) ? "" : "samsung", kTypical);
  card.set_default(
      key::vram_used,
      std::min(card[key::local_mem_size] / 8, (card[key::num_xcc] > 1 ? 284 : 10) * kMiB), kIdle);
  card.set_default(key::gtt_used, 11 * kMiB, kIdle);
}

void fill_clocks(Value& card) {
  const uint32_t shader = card[key::max_engine_clk_fcompute];
  const uint32_t memory = card[key::mem_clk_max];
  using Levels = std::vector<uint32_t>;
  const bool has_fabric = card[key::gc_version] > pack_ip_version(9, 0, 1);
  card.set_default(key::sclk_levels, Levels{std::min(500U, shader), shader}, kTypical);
  card.set_default(key::mclk_levels, Levels{memory * 2 / 5, memory * 3 / 4, memory}, kTypical);
  card.set_default(key::socclk_levels,
                   card[key::gc_version] >= pack_ip_version(9) ? Levels{500, 1200} : Levels{},
                   kTypical);
  card.set_default(key::fclk_levels, has_fabric ? Levels{500, 1200, 1800} : Levels{}, kTypical);
  card.set_default(key::performance_level, std::string(kDefaultPerformanceLevel),
                   "the driver's default");
  const std::string name = card.get_text(key::performance_level);
  const auto* level = std::ranges::find(kPerformanceLevels, name, &PerformanceLevel::name);
  if (level == std::end(kPerformanceLevels)) {
    throw_error_at(
        card.get_location(key::performance_level), "'{}' is not one of {}", name,
        format_list(kPerformanceLevels | std::views::transform(&PerformanceLevel::name), ", "));
  }
  const auto fill_clock = [&](NumberKey clock, NumberListKey levels_key, ForcedClock forced) {
    const Levels levels = card.get_numbers(levels_key);
    if (levels.empty()) throw_error_at(card.get_location(levels_key), "give at least one level");
    card.set_default(clock, forced == ForcedClock::highest ? levels.back() : levels.front(),
                     "follows performance_level");
  };
  fill_clock(key::sclk_mhz, key::sclk_levels, level->sclk);
  fill_clock(key::mclk_mhz, key::mclk_levels, level->mclk);
}

void fill_power_and_thermal_values(Value& card) {
  const uint64_t limit = card[key::power_cap_default_w];
  const bool instinct = is_instinct(card);
  card.set_default(key::power_cap_w, limit, "the default limit");
  card.set_default(key::power_cap_min_w, 0, kTypical);
  card.set_default(key::power_cap_max_w,
                   std::max(card[key::power_cap_w], instinct ? limit : limit * 115 / 100),
                   kTypical);
  if (card[key::power_cap_w] > card[key::power_cap_max_w] && limit != 0) {
    throw_error_at(card.get_location(key::power_cap_w), "{} W is above power_cap_max_w ({} W)",
                   card[key::power_cap_w], card[key::power_cap_max_w]);
  }
  card.set_default(key::fan_max_rpm, instinct || card[key::apu] != 0 ? 0 : 3300, kTypical);
  card.set_default(key::temp_edge_crit_c, 100, kTypical);
  card.set_default(key::temp_junction_crit_c, instinct ? 100 : 110, kTypical);
  card.set_default(key::temp_memory_crit_c, instinct ? 94 : 108, kTypical);
  card.set_default(key::temp_edge_c, 35, kIdle);
  card.set_default(key::temp_junction_c, 40, kIdle);
  card.set_default(key::temp_memory_c, 38, kIdle);
  card.set_default(key::power_w, std::max<uint64_t>(3, limit / 7), kIdle);
  card.set_default(key::voltage_gfx_mv, 750, kIdle);
  card.set_default(key::fan_control_mode, 2, "automatic, the driver's default");
  for (const NumberKey key :
       {key::fan_rpm, key::gpu_busy_percent, key::mem_busy_percent, key::ecc_correctable,
        key::ecc_uncorrectable, key::suspended, key::unplugged}) {
    card.set_default(key, 0, kIdle);
  }
}

// The engines that such a GPU loads firmware for. The versions are a captured RX 6900 XT's.
void fill_firmware(Value& card) {
  if (card.has_key(key::firmware)) return;
  card.ensure_member(key::firmware).origin = make_rule_origin(kTypical);
  const auto add = [&](const char* name, uint32_t version, bool present) {
    if (!present) return;
    Value& firmware = card.append_element(key::firmware);
    firmware.set_member(key::name, name);
    firmware.set_member(key::version, version);
  };
  const uint64_t gc = card[key::gc_version];
  const bool has_graphics_engine =
      gc < pack_ip_version(9, 4, 1) || (gc >= pack_ip_version(10) && card[key::num_xcc] == 1);
  const bool has_secure_processor = gc >= pack_ip_version(9);
  // Sorted by name, which is the order that import produces.
  add("asd", 0x21000095, has_secure_processor && card[key::num_xcc] == 1);
  add("me", 0x40, has_graphics_engine);
  add("pfp", 0x5f, has_graphics_engine);
  add("rlc", 0x5f, true);
  add("smc", 0x3a5600, true);
  add("sos", 0x210864, has_secure_processor && card[key::apu] == 0);
  add("ta_ras", 0x1b00013e, card[key::memory_ecc] != 0);
  add("ta_xgmi", 0x2000000d, card[key::num_sdma_xgmi_engines] != 0);
  add("vcn", 0x211a000, gc > pack_ip_version(9, 4));
}

// The blocks that user space looks up: graphics, SDMA and the bus interface.
void fill_ip_blocks(Value& card) {
  const uint64_t gc = card[key::gc_version];
  if (card.has_key(key::ip_blocks)) return;
  card.ensure_member(key::ip_blocks).origin =
      make_rule_origin("GC, SDMA and NBIF, from gfx10 and MI300 on");
  if (gc < pack_ip_version(9, 4, 3)) return;
  const auto add = [&](uint32_t hw_id, uint64_t instances, uint64_t version,
                       const std::vector<uint32_t>& bases) {
    for (uint32_t instance = 0; instance < instances; ++instance) {
      Value& block = card.append_element(key::ip_blocks);
      block.set_member(key::hw_id, hw_id);
      block.set_member(key::instance, instance);
      block.set_member(key::version, version);
      block.set_member(key::base_addresses, bases);
    }
  };
  const bool cdna = gc < pack_ip_version(10);
  const std::vector<uint32_t> gc_bases = {cdna ? 0x2000U : 0x1260U, 0xa000};
  uint32_t nbif = pack_ip_version(6, 3, 1);
  if (gc < pack_ip_version(12))
    nbif = card[key::apu] != 0 ? pack_ip_version(7, 7, 0) : pack_ip_version(4, 3, 0);
  if (gc < pack_ip_version(11)) nbif = cdna ? pack_ip_version(7, 9, 0) : pack_ip_version(2, 3, 0);
  add(11, card[key::num_xcc], gc, gc_bases);
  add(42, 1, card[key::sdma_version], cdna ? std::vector{0x1260U} : gc_bases);
  add(108, 1, nbif, {0x0, 0x14, 0xd20, 0x10400});
}

}  // namespace

void fill_board(Value& card, const Driver& driver, uint64_t host_memory_bytes) {
  card.set_default(key::subsystem_vendor_id, card[key::vendor_id], "AMD's own board");
  card.set_default(key::subsystem_device_id, card[key::device_id], "AMD's own board");
  card.set_default(key::pcie_min_bandwidth_mbs, 312, "one lane of PCIe 1.0");
  card.set_default(key::pcie_atomics, true, kTypical);
  card.set_default(key::pcie_p2p, card[key::apu] == 0 && card[key::xgmi_to_cpu] == 0, kTypical);
  card.set_default(key::vbios_version, std::format("113-{:04X}0100-100", card[key::device_id]),
                   kTypical);
  const bool has_fru = is_instinct(card) && card[key::gc_version] >= pack_ip_version(9, 4) &&
                       card[key::virtual_function] == 0 && card[key::apu] == 0;
  card.set_default(key::product_name, has_fru ? card.get_text(key::marketing_name) : "",
                   "only Instinct boards have a FRU EEPROM");
  card.set_default(key::product_number,
                   card.get_text(key::product_name).empty()
                       ? ""
                       : std::format("102-{:04X}0-00", card[key::device_id]),
                   kTypical);
  card.set_default(key::gpu_metrics_version, "", "this ASIC has no gpu_metrics");
  for (const Value& firmware : card.get_list(key::firmware)) {
    const std::string name = firmware.get_text(key::name);
    if (name.empty() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != name.npos) {
      throw_error_at(firmware.get_location(key::name),
                     "give a name such as smc: lower case, digits and _");
    }
  }
  fill_memory_pools(card, driver, host_memory_bytes);
  fill_bars(card);
  fill_clocks(card);
  fill_power_and_thermal_values(card);
  fill_firmware(card);
  fill_ip_blocks(card);
  apply_ip_versions(card);
}

}  // namespace kfdsim
