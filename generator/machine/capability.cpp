// The rules of kfd_topology_add_device and kfd_topology_set_capabilities.
#include "generator/machine/capability.h"
#include "common/text.h"

#include <format>
#include <initializer_list>

namespace kfdsim {
namespace {

constexpr uint32_t kTonga = pack_ip_version(8, 0, 2);
constexpr uint32_t kGc12_1 = pack_ip_version(12, 1);

bool has_gc_version(const Card& card, std::initializer_list<uint32_t> versions) {
  return std::ranges::find(versions, card.gc_version) != versions.end();
}

uint32_t get_gc_major(const Card& card) { return get_major(card.gc_version); }

uint32_t is_debuggable(const Card& card, const Driver& driver) {
  return driver.debugger && get_gc_major(card) >= 9;
}

uint32_t get_doorbell_type(const Card& card, const Driver& /*driver*/) {
  if (get_gc_major(card) >= 9) return 2;
  return get_gc_major(card) == 8 && card.gc_version != kTonga ? 1 : 0;
}

uint32_t has_precise_memory_operations(const Card& card, const Driver& driver) {
  const bool cdna = get_gc_major(card) == 9 && card.gc_version >= pack_ip_version(9, 4, 2);
  const bool rdna = get_gc_major(card) >= 11 && driver.precise_memory_on_rdna;
  return driver.debugger && (cdna || rdna || card.gc_version >= kGc12_1);
}

uint32_t has_debug_firmware(const Card& card, const Driver& driver) {
  if (is_debuggable(card, driver) == 0 || has_gc_version(card, {100103, 100303})) return 0;
  if (get_gc_major(card) == 11) return card.mes_revision >= 64;
  if (has_gc_version(card, {90001})) return card.fw_version >= 33227;
  if (card.gc_version <= pack_ip_version(9, 4, 0)) return card.fw_version >= 459;
  if (has_gc_version(card, {90401})) return card.fw_version >= 60;
  if (has_gc_version(card, {90402})) return card.fw_version >= 51;
  if (has_gc_version(card, {100101, 100102, 100110})) return card.fw_version >= 144;
  if (has_gc_version(card, {100300, 100301, 100302, 100304, 100305})) return card.fw_version >= 89;
  return 1;
}

uint32_t has_queue_reset(const Card& card, const Driver& driver) {
  if (driver.queue_reset == fb::QueueReset::none) return 0;
  if (card.gc_version >= kGc12_1) return 1;
  if (card.virtual_function) return 0;
  if (driver.queue_reset == fb::QueueReset::gfx9) return get_gc_major(card) == 9;
  return get_gc_major(card) == 12 ||
         has_gc_version(card, {90403, 90404, 90500, 110000, 110002, 110003});
}

uint32_t is_dispatch_info_valid(const Card& card, const Driver& driver) {
  const bool old_scheduler = get_gc_major(card) == 11 && card.mes_revision < 70;
  return is_debuggable(card, driver) != 0 && !has_gc_version(card, {90402}) && !old_scheduler;
}

uint32_t get_watch_mask_low_bit(const Card& card, const Driver& driver) {
  return is_debuggable(card, driver) *
         (get_gc_major(card) > 9 || has_gc_version(card, {90403, 90404}) ? 7 : 6);
}

uint32_t get_watch_mask_high_bit(const Card& card, const Driver& driver) {
  return is_debuggable(card, driver) * (has_gc_version(card, {90403, 90404}) ? 30 : 29);
}

#define RULE(expression)                                                                     \
  []([[maybe_unused]] const Card& card, [[maybe_unused]] const Driver& driver) -> uint32_t { \
    return (expression);                                                                     \
  }

constexpr BitField kCapability[] = {
    {"watch_points", 7, 1, DiffCategory::hardware, RULE(1)},
    {"watch_points_log2", 8, 4, DiffCategory::hardware, RULE(2)},
    {"doorbell_type", 12, 2, DiffCategory::hardware, get_doorbell_type},
    {"aql_queue_double_map", 14, 1, DiffCategory::hardware, RULE(card.gc_version == kTonga)},
    {"trap_debug", 15, 1, DiffCategory::driver, is_debuggable},
    {"wave_launch_trap_override", 16, 1, DiffCategory::driver, is_debuggable},
    {"wave_launch_mode", 17, 1, DiffCategory::driver, is_debuggable},
    {"precise_memory_operations", 18, 1, DiffCategory::driver, has_precise_memory_operations},
    {"memory_ecc", 20, 1, DiffCategory::board,
     RULE(driver.revision_and_ras_bits && card.memory_ecc)},
    {"ras_event_notify", 21, 1, DiffCategory::board,
     RULE(driver.revision_and_ras_bits && (card.memory_ecc || card.sram_ecc) &&
          !has_gc_version(card, {90001}))},
    {"asic_revision", 22, 4, DiffCategory::board,
     RULE(driver.revision_and_ras_bits ? card.revision_id : 0)},
    {"sram_ecc", 26, 1, DiffCategory::board, RULE(driver.revision_and_ras_bits && card.sram_ecc)},
    {"svm_api", 27, 1, DiffCategory::driver, RULE(driver.svm && card.svm)},
    {"coherent_host_access", 28, 1, DiffCategory::host,
     RULE(driver.revision_and_ras_bits && card.xgmi_to_cpu)},
    {"trap_debug_firmware", 29, 1, DiffCategory::board, has_debug_firmware},
    {"precise_alu_operations", 30, 1, DiffCategory::driver,
     RULE(driver.debugger && get_gc_major(card) >= 12)},
    {"per_queue_reset", 31, 1, DiffCategory::driver, has_queue_reset},
};

constexpr BitField kCapability2[] = {
    {"per_sdma_queue_reset", 0, 1, DiffCategory::board,
     RULE(driver.queue_reset != fb::QueueReset::none && card.sdma_queue_reset)},
    {"lds_out_of_range_trap", 1, 1, DiffCategory::driver, RULE(card.gc_version >= kGc12_1)},
};

constexpr BitField kDebugProp[] = {
    {"watch_mask_low_bit", 0, 4, DiffCategory::hardware, get_watch_mask_low_bit},
    {"watch_mask_high_bit", 4, 6, DiffCategory::hardware, get_watch_mask_high_bit},
    {"dispatch_info_always_valid", 10, 1, DiffCategory::board, is_dispatch_info_valid},
};

#undef RULE

}  // namespace

std::span<const BitField> get_bit_fields(std::string_view key) {
  if (key == key::capability.get_name()) return kCapability;
  if (key == key::capability2.get_name()) return kCapability2;
  if (key == key::debug_prop.get_name()) return kDebugProp;
  return {};
}

uint64_t compute_capability_word(std::string_view key, const Card& card, const Driver& driver) {
  uint64_t word = 0;
  for (const BitField& field : get_bit_fields(key)) {
    word |= uint64_t{field.rule(card, driver)} << field.shift & field.get_mask();
  }
  return word;
}

std::string describe_capability_word(std::string_view key, uint64_t word) {
  std::vector<std::string> parts;
  for (const BitField& field : get_bit_fields(key)) {
    if (field.extract_bits(word) == 0) continue;
    parts.push_back(field.width == 1 ? std::string(field.name)
                                     : std::format("{}={}", field.name, field.extract_bits(word)));
    word &= ~field.get_mask();
  }
  if (word != 0) parts.push_back(std::format("unnamed bits {:#x}", word));
  return format_list(parts, ", ");
}

}  // namespace kfdsim
