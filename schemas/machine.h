// The resolved machine (schemas/machine.fbs) and the facts that follow directly from it. All of
// this is inline and library-free, so that the preloaded library answers from the same rules.
#pragma once

#include <schemas/machine_generated.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace kfdsim {

using Machine = fb::MachineT;
using Card = fb::KfdDeviceInfoT;
using GpuNode = fb::GpuNodeT;
using DrmDevice = fb::DrmDeviceT;
using Driver = fb::DriverConfigT;
using HostFacts = fb::HostFactsT;

// The packing of gfx_target_version, gc_version and sdma_version.
constexpr uint32_t pack_ip_version(uint32_t major, uint32_t minor = 0, uint32_t stepping = 0) {
  return major * 10000 + minor * 100 + stepping;
}
constexpr uint32_t get_major(uint32_t version) { return version / 10000; }
constexpr uint32_t get_minor(uint32_t version) { return version / 100 % 100; }
constexpr uint32_t get_stepping(uint32_t version) { return version % 100; }

// MI300 and its successors: several dies, which can be partitioned.
inline bool has_partitions(const Card& card) {
  return card.num_xcc > 1 ||
         (card.gc_version >= pack_ip_version(9, 4, 3) && card.gc_version < pack_ip_version(10));
}

inline uint32_t count_arrays_per_xcc(const Card& card) {
  return card.num_shader_engines * card.num_shader_arrays_per_engine;
}

inline uint32_t get_cu_mask(const Card& card, uint32_t xcc, uint32_t engine, uint32_t array) {
  return card.cu_masks[xcc * count_arrays_per_xcc(card) +
                       engine * card.num_shader_arrays_per_engine + array];
}

// Ryzen graphics, as opposed to a board with its own memory and sensors. MI300A counts as a board.
inline bool is_integrated(const Card& card) { return card.apu && card.num_xcc == 1; }

// The RAS blocks that are enabled: UMC with memory ECC, and SDMA, GFX and MMHUB with SRAM ECC.
inline uint32_t get_ras_features(const Card& card) {
  return (card.memory_ecc ? 0x1 : 0) | (card.sram_ecc ? 0xe : 0);
}

// What DRM calls VRAM. On an APU it is the carve-out, whatever KFD reports.
inline uint64_t get_vram_size(const Card& card) {
  return card.carve_out_size != 0 ? card.carve_out_size : card.local_mem_size;
}

inline uint64_t get_visible_vram_size(const Card& card) {
  constexpr uint64_t kSmallBarBytes = uint64_t{256} << 20;
  if (card.large_bar) return get_vram_size(card);
  return std::min(get_vram_size(card),
                  card.vram_aperture_bytes != 0 ? card.vram_aperture_bytes : kSmallBarBytes);
}

// `card` must be one of machine.cards.
inline const fb::PartitionModesT& get_partition_modes(const Machine& machine, const Card& card) {
  const auto found =
      std::ranges::find(machine.cards, &card, [](const auto& entry) { return entry.get(); });
  return *machine.partition_modes[found - machine.cards.begin()];
}

// Hides the GPU nodes whose index fails `is_allowed`, with their DRM devices. A DRM device without
// a node stays visible if any node of its card does.
template <typename IsAllowed>
void restrict_visibility(Machine& machine, const IsAllowed& is_allowed) {
  std::vector<bool> is_card_visible(machine.cards.size());
  for (uint32_t index = 0; index < machine.nodes.size(); ++index) {
    GpuNode& node = *machine.nodes[index];
    node.visible = node.visible && is_allowed(index);
    if (node.visible) is_card_visible[node.card] = true;
  }
  for (const auto& device : machine.drm_devices) {
    device->visible &=
        device->node >= 0 ? machine.nodes[device->node]->visible : +is_card_visible[device->card];
  }
}

// Whether any card is a passthrough of a real GPU.
inline bool has_host_gpus(const Machine& machine) {
  return std::ranges::any_of(machine.cards, [](const auto& card) { return card->passthrough; });
}

// The configured gpu_busy_percent plus the mean load of the XCCs from running kernels, at most 100.
inline uint32_t compute_busy_percent(const Card& card, uint32_t summed_over_xccs) {
  return std::min(100U, card.gpu_busy_percent + summed_over_xccs / std::max(card.num_xcc, 1U));
}

}  // namespace kfdsim
