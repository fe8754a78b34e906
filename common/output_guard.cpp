#include "common/output_guard.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <vector>

#include "common/error.h"
#include "common/files.h"
#include "common/unique_fd.h"

namespace kfdsim {
namespace {

struct FileId {
  dev_t device;
  ino_t inode;
  bool operator==(const FileId&) const = default;
};

struct RegisteredOutput {
  std::string label;
  std::filesystem::path resolved_path;
  std::optional<FileId> id;  // unset if it does not exist yet
  bool is_directory;
  bool has_content;
};

std::vector<RegisteredOutput>& get_outputs() {
  static std::vector<RegisteredOutput> outputs;
  return outputs;
}

// Unlike weakly_canonical(), also follows a final link whose target does not exist.
std::filesystem::path resolve_output_path(std::filesystem::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code ignored;
  for (int count = 0; count < kMaxLinks && std::filesystem::is_symlink(path, ignored); ++count) {
    path = path.parent_path() / read_link(path);
  }
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
}

bool is_inside_directory(int fd, FileId directory) {
  std::filesystem::path path = read_link(std::format("/proc/self/fd/{}", fd));
  while (path.is_absolute() && path.has_relative_path()) {
    path = path.parent_path();
    struct stat status = {};
    if (::stat(path.c_str(), &status) == 0 && directory == FileId{status.st_dev, status.st_ino})
      return true;
  }
  return false;
}

[[noreturn]] void throw_overwrite_error(const RegisteredOutput& output,
                                        std::string_view input_name) {
  throw_error("{} would overwrite the input {}; choose another output path", output.label,
              input_name);
}

void check_input_descriptor(int fd, std::string_view name) {
  struct stat status = {};
  if (::fstat(fd, &status) != 0) return;
  for (const RegisteredOutput& output : get_outputs()) {
    if (output.id == FileId{status.st_dev, status.st_ino} ||
        (output.is_directory && is_inside_directory(fd, *output.id))) {
      throw_overwrite_error(output, name);
    }
  }
}

}  // namespace

void register_output(const std::string& label, const std::string& path) {
  struct stat status = {};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) return;
  RegisteredOutput output = {label, resolve_output_path(path), std::nullopt,
                             S_ISDIR(status.st_mode),
                             S_ISDIR(status.st_mode) || status.st_size != 0};
  if (exists) output.id = {status.st_dev, status.st_ino};
  for (const RegisteredOutput& earlier : get_outputs()) {
    if (exists ? earlier.id == output.id
               : !output.resolved_path.empty() && earlier.resolved_path == output.resolved_path) {
      throw_error("{} and {} are the same file; give each output its own", earlier.label, label);
    }
  }
  get_outputs().push_back(std::move(output));
}

void check_input(const std::string& path, int directory) {
  if (get_outputs().empty()) return;
  const UniqueFd file(::openat(directory, path.c_str(), O_PATH | O_CLOEXEC));
  if (file) check_input_descriptor(file.get(), path);
}

void check_directory_entry(int directory, const char* name) {
  for (const RegisteredOutput& output : get_outputs()) {
    struct stat status = {};
    if (output.has_content && ::fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        output.id == FileId{status.st_dev, status.st_ino}) {
      throw_overwrite_error(output, name);
    }
  }
}

void check_standard_input() { check_input_descriptor(STDIN_FILENO, "on standard input"); }

}  // namespace kfdsim
