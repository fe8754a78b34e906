// The backing memory of a buffer. The host commits only the pages that are accessed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "common/unique_fd.h"
#include "control/state/live_state.h"
#include "sim/abi/drm.h"

namespace kfdsim::sim {

// The arguments of mmap(), without the descriptor.
struct MapRequest {
  void* address;
  size_t bytes;
  int protection;
  int flags;
  uint64_t offset;
};

// A memfd, which is also the buffer's dma-buf, mapped once for the simulator's own use. A short
// trailer after the buffer's pages holds the metadata, so that every process with the buffer shares
// it.
class Storage {
 public:
  // Encoded in the memfd's name, so that every process with the descriptor can read it.
  struct Origin {
    uint32_t gpu_id = 0;
    uint32_t flags = 0;
    uint32_t card = 0;
  };

  static std::shared_ptr<Storage> create_shareable(uint64_t bytes, Origin origin);
  // For memory that is never exported, such as doorbells.
  static std::shared_ptr<Storage> create_private(uint64_t bytes);
  // Throws EINVAL unless `fd` came from export_descriptor(), in any process.
  static std::shared_ptr<Storage> import_descriptor(int fd);

  // Returns `file_bytes`, the size of the file `fd`, without the trailer if that file is a buffer.
  static int64_t subtract_trailer_size(int fd, int64_t file_bytes);

  Storage(UniqueFd file, Origin origin);

  std::byte* get_data() const { return static_cast<std::byte*>(mapping_.get()); }
  uint64_t get_size() const { return mapping_.get_deleter().bytes - sizeof(Trailer); }
  Origin get_origin() const { return origin_; }
  // The same in every process that has these pages.
  uint64_t get_inode() const { return inode_; }

  drm::BufferMetadata read_metadata() const;
  void write_metadata(const drm::BufferMetadata& metadata) const;

  // Maps the pages from `offset` on for the client.
  void* map_to_cpu(const MapRequest& request, uint64_t offset = 0) const;
  // The simulator's own descriptor.
  int get_descriptor() const;
  int export_descriptor(int open_flags) const;
  void close_descriptor() { file_.reset(); }

  // Called with each writable mapping that is created for the client.
  std::function<void(std::span<std::byte>)> on_writable_map;

 private:
  struct Trailer {
    uint32_t is_locked;
    drm::BufferMetadata metadata;
  };

  // Calls `access` with the metadata, under a lock that all processes share.
  template <typename Access>
  void access_metadata(const Access& access) const;

  UniqueFd file_;
  Origin origin_;
  uint64_t inode_ = 0;
  std::unique_ptr<void, Unmap> mapping_;
};

}  // namespace kfdsim::sim
