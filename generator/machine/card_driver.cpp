// What the driver derives for a card.
#include "generator/config/native.h"
#include "generator/machine/capability.h"
#include "generator/machine/card.h"

namespace kfdsim {
namespace {

constexpr uint64_t kPageBytes = 4096;

constexpr uint64_t align_to_page(uint64_t bytes) {
  return (bytes + kPageBytes - 1) / kPageBytes * kPageBytes;
}

// kfd_gws_init.
bool has_global_wave_sync(const Value& card, const Driver& driver) {
  const uint64_t gc = card[key::gc_version];
  const uint64_t firmware = card[key::fw_version];
  if (gc < pack_ip_version(9)) return false;
  if (gc <= pack_ip_version(9, 4, 0)) return firmware >= 0x1b3;
  if (gc == pack_ip_version(9, 4, 1)) return firmware >= 0x30;
  if (gc == pack_ip_version(9, 4, 2)) return firmware >= 0x28;
  if (gc < pack_ip_version(10)) return true;
  if (gc < pack_ip_version(11)) return gc >= pack_ip_version(10, 3) && firmware >= 0x6b;
  return gc < pack_ip_version(12) ? card[key::mes_revision] >= 68 : driver.gws_on_gfx12;
}

bool can_reset_sdma_queues(const Value& card) {
  const uint64_t gc = card[key::gc_version];
  if (gc == pack_ip_version(9, 4, 3) || gc == pack_ip_version(9, 4, 4))
    return card[key::fw_version] >= 176;
  return gc == pack_ip_version(9, 5, 0) ? card[key::fw_version] >= 15
                                        : gc >= pack_ip_version(12, 1);
}

uint64_t count_cus_per_xcc(const Value& card) {
  return card[key::simd_count] / card[key::simd_per_cu] / card[key::num_xcc];
}

// A runtime that is made to treat the GPU as another target sizes the save area as for a target
// that it does not know: with 256 KiB of VGPRs, 64 KiB of LDS and none of the gfx1250 changes.
bool has_other_instruction_set(const Value& card) {
  return card[key::instruction_set] != card[key::gfx_target_version];
}

bool has_gfx1250_save_area(const Value& card) {
  return card[key::gfx_target_version] >= pack_ip_version(12, 5) &&
         !has_other_instruction_set(card);
}

// kfd_queue_ctx_save_restore_size.
void fill_save_area(Value& card) {
  constexpr uint64_t kKiB = 1024;
  const uint64_t target = card[key::gfx_target_version];
  const uint64_t cus = count_cus_per_xcc(card);
  const bool gfx125 = has_gfx1250_save_area(card);
  const bool rdna = target >= pack_ip_version(10);
  const uint64_t waves = count_save_area_waves(card);
  uint64_t control_stack = align_to_page(48 + waves * (rdna ? 12 : 8));
  if (get_major(target) == 10) control_stack = std::min<uint64_t>(control_stack, 0x7000);
  const bool saves_all_lds = gfx125 || (target >= pack_ip_version(9, 5) && !rdna);
  const bool is_generic = has_other_instruction_set(card);
  const uint64_t lds_kb = saves_all_lds && !is_generic ? card[key::lds_size_kb] : 64;
  const uint64_t vgpr_kb = is_generic ? 256 : card[key::vgpr_size_kb];
  const uint64_t scalar_kb = gfx125 ? 32 + 32 : 16 + 4;
  const uint64_t wave_data = align_to_page(cus * (vgpr_kb + lds_kb + scalar_kb) * kKiB);
  const bool saves_waves = target >= pack_ip_version(8, 0, 1);
  card.set_default(key::ctl_stack_size, saves_waves ? control_stack : 0,
                   "a few bytes for each wave slot");
  card.set_default(key::cwsr_size, saves_waves ? control_stack + wave_data : 0,
                   "the control stack, and each CU's registers and LDS");
}

}  // namespace

uint32_t count_save_area_waves(const Value& card) {
  const uint64_t target = card[key::gfx_target_version];
  const uint64_t cus = count_cus_per_xcc(card);
  if (target >= pack_ip_version(10)) return cus * (has_gfx1250_save_area(card) ? 64 : 32);
  return std::min(cus * 40, card[key::num_shader_engines] * 512);
}

void fill_from_driver(Value& card, const Driver& driver) {
  const uint64_t gc = card[key::gc_version];
  card.set_default(key::mes_revision, gc >= pack_ip_version(11) ? 128 : 0, "current firmware");
  card.set_default(key::svm, gc >= pack_ip_version(9) || card[key::apu] != 0,
                   "from gfx9 on, and on APUs");
  card.set_default(key::sdma_queue_reset, can_reset_sdma_queues(card),
                   "by GC and firmware version");
  card.set_default(key::num_gws, has_global_wave_sync(card, driver) ? 64 : 0,
                   "by GC and firmware version");
  card.set_default(key::xgmi_to_cpu, card[key::apu] != 0 && card[key::num_xcc] > 1,
                   "only on MI300A");
  if (!driver.xgmi_bandwidth_by_asic &&
      !card.get_member(key::xgmi_link_bandwidth_mbs).origin.is_explicit()) {
    card.set_member(key::xgmi_link_bandwidth_mbs, gc >= pack_ip_version(9, 4, 2) ? 50000 : 0,
                    make_rule_origin("this driver has one rate for all GPUs from gfx90a on"));
  }
  fill_save_area(card);
  const auto inputs = to_native<Card>(card);
  for (const NumberKey key : kCapabilityWords) {
    const uint64_t word = compute_capability_word(key.get_name(), *inputs, driver);
    card.set_default(key, word,
                     word == 0 ? "no bit applies" : describe_capability_word(key.get_name(), word));
  }
}

}  // namespace kfdsim
