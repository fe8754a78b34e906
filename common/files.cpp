#include "common/files.h"

#include <dirent.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <filesystem>
#include <format>
#include <memory>

#include "common/error.h"
#include "common/output_guard.h"
#include "common/unique_fd.h"

namespace kfdsim {

std::expected<std::string, int> read_all(int fd, size_t limit) {
  std::string content;
  std::array<char, 65536> buffer;
  while (true) {
    const ssize_t count = ::read(fd, buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return std::unexpected(errno);
    content.append(buffer.data(), count);
    if (content.size() > limit) return std::unexpected(EFBIG);
  }
}

std::expected<std::string, int> try_read_file(const std::string& path, int directory,
                                              size_t limit) {
  const UniqueFd file(::openat(directory, path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::unexpected(errno);
  return read_all(file.get(), limit);
}

std::string read_file(const std::string& path, size_t limit) {
  path == "-" ? check_standard_input() : check_input(path);
  auto content = path == "-" ? read_all(STDIN_FILENO, limit) : try_read_file(path, AT_FDCWD, limit);
  if (!content && content.error() == EFBIG)
    throw_error("{} is larger than the limit of {} MiB", path, limit >> 20);
  if (!content) throw_errno(content.error(), "cannot read " + path);
  return std::move(*content);
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

void write_file_atomically(const std::string& path, std::string_view content) {
  struct stat existing = {};
  const bool exists = ::stat(path.c_str(), &existing) == 0;
  if (path == "-" || (exists && !S_ISREG(existing.st_mode))) {
    // A pipe or a device must be written to, not replaced.
    const UniqueFd stream(path == "-" ? ::dup(STDOUT_FILENO) : ::open(path.c_str(), O_WRONLY));
    if (!stream || !write_all(stream.get(), content)) throw_system_error("cannot write {}", path);
    return;
  }
  const std::string target = exists ? std::filesystem::canonical(path).string() : path;
  const std::string temporary_path = std::format("{}.{}.part", target, ::gettid());
  const mode_t mode = exists ? existing.st_mode & 0777 : 0666;
  // A killed process may have left this file, and in a container the next one has the same id.
  ::unlink(temporary_path.c_str());
  UniqueFd file(::open(temporary_path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) throw_system_error("cannot write {}", path);
  if (!write_all(file.get(), content) || ::close(file.release()) != 0 ||
      ::rename(temporary_path.c_str(), target.c_str()) != 0) {
    const int error = errno;
    ::unlink(temporary_path.c_str());
    throw_errno(error, "cannot write " + path);
  }
}

std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(path.c_str()), ::closedir);
  while (const dirent* entry = directory ? ::readdir(directory.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

std::string read_link(const std::string& path, int directory) {
  std::array<char, PATH_MAX> buffer;
  const ssize_t length = ::readlinkat(directory, path.c_str(), buffer.data(), buffer.size());
  return length > 0 ? std::string(buffer.data(), length) : std::string();
}

}  // namespace kfdsim
