#include "sim/memory/storage.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <format>
#include <optional>
#include <thread>

#include "sim/support/client_memory.h"
#include "sim/support/clock.h"
#include "sim/support/descriptors.h"

namespace kfdsim::sim {
namespace {

// Real buffers use no file descriptors. So that the client keeps most of its own, a descriptor
// above a quarter of RLIMIT_NOFILE is moved above the soft limit, or closed if the hard limit
// prevents that.
UniqueFd relocate_descriptor(UniqueFd file) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  if (static_cast<rlim_t>(file.get()) < limit.rlim_cur / 4) return file;
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &raised);
  UniqueFd moved(::fcntl(file.get(), F_DUPFD_CLOEXEC, static_cast<int>(limit.rlim_cur)));
  ::setrlimit(RLIMIT_NOFILE, &limit);
  return moved;
}

// Returns nothing unless `fd` is the memfd of a buffer.
std::optional<Storage::Origin> read_origin(int fd) {
  char name[128];
  read_link_target(DescriptorLink(fd).path, name);
  Storage::Origin origin;
  // create_shareable() wrote the name.
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
  const int field_count = std::sscanf(name, "/memfd:kfdsim-buffer:%u:%u:%u", &origin.gpu_id,
                                      &origin.flags, &origin.card);
  return field_count == 3 ? std::optional(origin) : std::nullopt;
}

}  // namespace

std::shared_ptr<Storage> Storage::create_shareable(uint64_t bytes, Origin origin) {
  const std::string name =
      std::format("kfdsim-buffer:{}:{}:{}", origin.gpu_id, origin.flags, origin.card);
  UniqueFd file(::memfd_create(name.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING));
  check_or_throw_errno(file && ::ftruncate(file.get(), bytes + sizeof(Trailer)) == 0, ENOMEM);
  ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
  return std::make_shared<Storage>(std::move(file), origin);
}

std::shared_ptr<Storage> Storage::create_private(uint64_t bytes) {
  auto storage = create_shareable(bytes, {});
  storage->close_descriptor();
  return storage;
}

std::shared_ptr<Storage> Storage::import_descriptor(int fd) {
  UniqueFd file(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!file) throw_errno(errno);
  const auto origin = read_origin(file.get());
  check_or_throw_errno(origin.has_value());
  return std::make_shared<Storage>(std::move(file), *origin);
}

int64_t Storage::subtract_trailer_size(int fd, int64_t file_bytes) {
  if (file_bytes % kPageBytes != sizeof(Trailer)) return file_bytes;
  const int saved_errno = errno;
  const bool is_buffer = read_origin(fd).has_value();
  errno = saved_errno;
  return is_buffer ? file_bytes - int64_t{sizeof(Trailer)} : file_bytes;
}

Storage::Storage(UniqueFd file, Origin origin) : origin_(origin) {
  const struct stat status = get_file_status(file.get()).value();
  const size_t bytes = status.st_size;
  check_or_throw_errno(bytes % kPageBytes == sizeof(Trailer));
  void* pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  check_or_throw_errno(pages != MAP_FAILED, ENOMEM);
  mapping_ = {pages, Unmap{bytes}};
  // The client's mappings inherit both settings. A core dump would commit every page.
  ::madvise(pages, bytes, MADV_DONTFORK);
  ::madvise(pages, bytes, MADV_DONTDUMP);
  inode_ = status.st_ino;
  file_ = relocate_descriptor(std::move(file));
}

template <typename Access>
void Storage::access_metadata(const Access& access) const {
  Trailer& trailer = *reinterpret_cast<Trailer*>(get_data() + get_size());
  const std::atomic_ref is_locked(trailer.is_locked);
  // The lock is held for one short copy, so after the deadline its holder must have been killed.
  const uint64_t deadline_ns = read_clock_ns() + kNanosecondsPerSecond;
  while (is_locked.exchange(1) != 0 && read_clock_ns() < deadline_ns) std::this_thread::yield();
  access(trailer.metadata);
  is_locked = 0;
}

drm::BufferMetadata Storage::read_metadata() const {
  drm::BufferMetadata result{};
  access_metadata([&](const drm::BufferMetadata& metadata) { result = metadata; });
  // Any process that has the descriptor can write to the trailer.
  result.data_bytes = std::min<uint32_t>(result.data_bytes, sizeof result.data);
  return result;
}

void Storage::write_metadata(const drm::BufferMetadata& metadata) const {
  access_metadata([&](drm::BufferMetadata& stored) { stored = metadata; });
}

void* Storage::map_to_cpu(const MapRequest& request, uint64_t offset) const {
  check_or_throw_errno(request.bytes > 0 && offset <= get_size() &&
                       request.bytes <= get_size() - offset);
  check_or_throw_errno((request.flags & MAP_SHARED) != 0 || request.protection == PROT_NONE);
  // Reserving the range with mmap() gives address hints and MAP_FIXED their usual meaning.
  void* address = ::mmap(request.address, request.bytes, PROT_NONE,
                         (request.flags & ~(MAP_TYPE | MAP_POPULATE | MAP_LOCKED)) | MAP_PRIVATE |
                             MAP_ANONYMOUS | MAP_NORESERVE,
                         -1, 0);
  if (address == MAP_FAILED) throw_errno(errno);
  std::unique_ptr<void, Unmap> reservation(address, Unmap{request.bytes});
  // An old size of 0 duplicates a shared mapping, and requires no descriptor.
  if (::mremap(get_data() + offset, 0, request.bytes, MREMAP_MAYMOVE | MREMAP_FIXED, address) !=
          address ||
      ::mprotect(address, request.bytes, request.protection) != 0) {
    throw_errno(errno);
  }
  if (on_writable_map && (request.protection & PROT_WRITE) != 0)
    on_writable_map({static_cast<std::byte*>(address), align_up(request.bytes)});
  return reservation.release();
}

int Storage::get_descriptor() const {
  if (!file_) {
    log_warning(
        "cannot export the buffer: RLIMIT_NOFILE was exhausted when it was allocated; raise the "
        "hard limit with `ulimit -Hn`");
    throw_errno(EMFILE);
  }
  return file_.get();
}

int Storage::export_descriptor(int open_flags) const {
  const int fd =
      ::fcntl(get_descriptor(), (open_flags & O_CLOEXEC) != 0 ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
  if (fd < 0) throw_errno(errno);
  return fd;
}

}  // namespace kfdsim::sim
