#include "launcher/temporary_directory.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>
#include <format>
#include <random>

#include "common/error.h"
#include "common/files.h"

namespace kfdsim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "kfdsim-state.";

fs::path get_temporary_root() {
  // A container's root may be read-only.
  for (const char* path : std::initializer_list<const char*>{std::getenv("TMPDIR"), "/tmp"}) {
    if (path != nullptr && ::access(path, W_OK) == 0) return fs::canonical(path);
  }
  return "/dev/shm";
}

}  // namespace

std::string generate_random_name() {
  std::random_device source;
  return std::format("{:08x}{:08x}", source(), source());
}

std::string make_temporary_path() {
  return get_temporary_root() / (std::string(kPrefix) + generate_random_name());
}

UniqueFd lock_directory(const std::string& path, bool wait) {
  UniqueFd directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!directory || ::flock(directory.get(), LOCK_EX | (wait ? 0 : LOCK_NB)) != 0) return {};
  return directory;
}

void remove_abandoned_directories() {
  const fs::path directory = get_temporary_root();
  for (const std::string& name : list_directory(directory)) {
    if (!name.starts_with(kPrefix)) continue;
    // Its owner fills a directory only once it holds the lock.
    const fs::path path = directory / name;
    if (list_directory(path).empty()) continue;
    const UniqueFd lock = lock_directory(path);
    struct stat status = {};
    std::error_code ignored;
    if (lock && ::fstat(lock.get(), &status) == 0 && status.st_uid == ::geteuid()) {
      fs::remove_all(path, ignored);
    }
  }
}

TemporaryDirectory::TemporaryDirectory(std::string path, mode_t mode) : path_(std::move(path)) {
  remove_abandoned_directories();
  if (::mkdir(path_.c_str(), mode) != 0) throw_system_error("cannot create {}", path_);
  lock_ = lock_directory(path_, true);
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace kfdsim
