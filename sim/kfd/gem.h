// The buffers of DRM nodes. ROCm imports its KFD buffers here to map them at addresses that it
// chooses (hsa_amd_vmem_*), and to share them with other processes.
#pragma once

#include <map>
#include <optional>

#include "sim/abi/drm.h"
#include "sim/kfd/buffers.h"

namespace kfdsim::sim {

// One open of a DRM node. GEM handles are valid only on the file that created them.
struct DrmFile {
  uint64_t id;  // from get_open_file_id()
  uint32_t card;
  bool has_vram_in_gtt;  // true for an APU that allocates VRAM from system memory
};

class GemObjects {
 public:
  GemObjects(Gpus& gpus, Buffers& buffers) : gpus_(gpus), buffers_(buffers) {}

  void import_descriptor(const DrmFile& file, drm::PrimeHandle& args);
  void export_descriptor(const DrmFile& file, drm::PrimeHandle& args);
  void close_handle(const DrmFile& file, drm::GemClose& args);
  void get_mmap_offset(const DrmFile& file, drm::GemMmap& args);
  void access_metadata(const DrmFile& file, drm::GemMetadata& args);
  void run_operation(const DrmFile& file, drm::GemOp& args);
  // Ignores the sync object fields of `args`.
  void change_mapping(const DrmFile& file, drm::GemVa& args);

 private:
  struct Object {
    uint64_t file_id;
    std::shared_ptr<Storage> storage;
    uint64_t mmap_offset;
    // A buffer of another card is imported as a separate GTT object, which has its own metadata.
    std::optional<drm::BufferMetadata> foreign_metadata;
    std::set<uint64_t> mapped_addresses;
  };

  Object& get_object(const DrmFile& file, uint32_t handle, int error = ENOENT);
  GpuMemory& get_address_space(const DrmFile& file);
  // Unmaps [start, end), and splits the mappings that extend beyond it.
  void clear_mappings(const DrmFile& file, uint64_t start, uint64_t end);

  Gpus& gpus_;
  Buffers& buffers_;
  std::map<uint32_t, Object> objects_;
  uint32_t next_handle_ = 1;
};

}  // namespace kfdsim::sim
