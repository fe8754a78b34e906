// Keys under `vm` that are synonyms of a device key.
#pragma once

#include <cstdint>

#include "generator/config/value.h"

namespace kfdsim {

struct Synonym {
  KeyPath path;
  NumberKey device_key;
  uint64_t scale = 1;
};

inline constexpr Synonym kSynonyms[] = {
    {key::vm / key::target, key::gfx_target_version},
    {key::vm / key::gpu / key::memory / key::size_mb, key::local_mem_size, 1 << 20},
    {key::vm / key::gpu / key::memory / key::memory_side_cache_mb, key::l3_size_kb, 1 << 10},
    {key::vm / key::gpu / key::pci / key::class_code, key::pci_class},
    {key::vm / key::gpu / key::pci / key::subsystem_vendor_id, key::subsystem_vendor_id},
    {key::vm / key::gpu / key::pci / key::subsystem_id, key::subsystem_device_id},
    {key::vm / key::gpu / key::pci / key::vram_aperture_bytes, key::vram_aperture_bytes},
    {key::vm / key::gpu / key::pci / key::doorbell_aperture_bytes, key::doorbell_aperture_bytes},
    {key::vm / key::gpu / key::pci / key::register_aperture_bytes, key::register_aperture_bytes},
};

// Moves synonyms into vm.gpu.device: all of them, or those from the same source as `only`. A
// synonym that conflicts with the device's value is left in place, so that a warning can name it.
void fold_synonyms(Value& config, const Origin* only = nullptr);

}  // namespace kfdsim
