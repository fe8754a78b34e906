// Arguments of the KFD memory ioctls.
#pragma once

#include <cstdint>
#include <format>
#include <string>

namespace kfdsim::sim::kfd {

enum AllocFlags : uint32_t {
  kVram = 1U << 0,
  kGtt = 1U << 1,
  kUserPointer = 1U << 2,
  kDoorbell = 1U << 3,
  kMmioRemap = 1U << 4,
  kContiguous = 1U << 23,
  kExtendedCoherent = 1U << 24,
  kUncached = 1U << 25,
  kCoherent = 1U << 26,
  kAqlQueueMemory = 1U << 27,
  kPublic = 1U << 29,
  kWritable = 1U << 31,
};

struct AllocMemory {
  uint64_t va_addr, size, handle;
  uint64_t mmap_offset;  // on input, the address of a user pointer
  uint32_t gpu_id, flags;
  std::string format_fields() const {
    const char* kind = (flags & kVram) != 0          ? "vram"
                       : (flags & kGtt) != 0         ? "gtt"
                       : (flags & kUserPointer) != 0 ? "userptr"
                       : (flags & kDoorbell) != 0    ? "doorbell"
                                                     : "mmio";
    return std::format("gpu_id={} {} va={:#x} size={} flags={:#x} handle={:#x}", gpu_id, kind,
                       va_addr, size, flags, handle);
  }
};

struct FreeMemory {
  uint64_t handle;
  std::string format_fields() const { return std::format("handle={:#x}", handle); }
};

// For both mapping and unmapping.
struct MapMemory {
  uint64_t handle, device_ids_array_ptr;
  uint32_t n_devices, n_success;
  std::string format_fields() const {
    return std::format("handle={:#x} gpus={} done={}", handle, n_devices, n_success);
  }
};

struct AvailableMemory {
  uint64_t available;
  uint32_t gpu_id, pad;
  std::string format_fields() const { return std::format("gpu_id={} bytes={}", gpu_id, available); }
};

struct GetDmabufInfo {
  uint64_t size, metadata_ptr;
  uint32_t metadata_size, gpu_id, flags, dmabuf_fd;
  std::string format_fields() const {
    return std::format("fd={} gpu_id={} size={}", dmabuf_fd, gpu_id, size);
  }
};

struct ImportDmabuf {
  uint64_t va_addr, handle;
  uint32_t gpu_id, dmabuf_fd;
  std::string format_fields() const {
    return std::format("fd={} gpu_id={} va={:#x} handle={:#x}", dmabuf_fd, gpu_id, va_addr, handle);
  }
};

struct ExportDmabuf {
  uint64_t handle;
  uint32_t flags, dmabuf_fd;
  std::string format_fields() const { return std::format("handle={:#x} fd={}", handle, dmabuf_fd); }
};

// The IPC ioctls exist only in AMD's packaged driver. The 16 bytes that identify a buffer are
// opaque to clients, so the simulator defines their layout.
struct ShareHandle {
  uint32_t pid, fd, inode, flags;
};

struct IpcExport {
  uint64_t handle;
  ShareHandle share_handle;
  uint32_t gpu_id, flags;
  std::string format_fields() const {
    return std::format("gpu_id={} handle={:#x}", gpu_id, handle);
  }
};

struct IpcImport {
  uint64_t handle, va_addr, mmap_offset;
  ShareHandle share_handle;
  uint32_t gpu_id, flags;
  std::string format_fields() const {
    return std::format("gpu_id={} from={} va={:#x} handle={:#x}", gpu_id, share_handle.pid, va_addr,
                       handle);
  }
};

enum SvmFlags : uint32_t {
  kSvmHostAccess = 0x01,
  kSvmCoherent = 0x02,
  kSvmGpuReadOnly = 0x08,
  kSvmAlwaysMapped = 0x40,
};

inline constexpr uint32_t kSvmSystemMemory = 0;
inline constexpr uint32_t kSvmNoLocation = 0xffffffff;

struct SvmAttribute {
  enum Type : uint32_t {
    preferred_location,
    prefetch_location,
    access,
    access_in_place,
    no_access,
    set_flags,
    clear_flags,
    granularity,
  };
  Type type;
  uint32_t value;
};

// `nattr` SvmAttributes follow.
struct Svm {
  enum Operation : uint32_t { set, get };
  uint64_t start_addr, size;
  Operation op;
  uint32_t nattr;
  std::string format_fields() const {
    return std::format("{} va={:#x} size={} attributes={}", op == set ? "set" : "get", start_addr,
                       size, nattr);
  }
};

}  // namespace kfdsim::sim::kfd
