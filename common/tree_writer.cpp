#include "common/tree_writer.h"

#include <sys/stat.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <format>
#include <set>

#include "common/device_marker.h"
#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "common/unique_fd.h"

namespace kfdsim {
namespace {

namespace fs = std::filesystem;

// Lists a fingerprint of each entry that write_tree() made.
constexpr const char* kManifestName = ".kfdsim-manifest";
// Entries are written here and then renamed. A killed process leaves it behind.
constexpr const char* kStagingName = ".kfdsim-draft";

// `path` is only for messages. Creating `name` relative to `parent` avoids a path walk per entry.
void create_entry_at(int parent, const char* name, const std::string& path, const Tree& entry) {
  if (entry.kind == Tree::Kind::link) {
    if (::symlinkat(entry.content.c_str(), parent, name) != 0)
      throw_system_error("cannot create {}", path);
    return;
  }
  if (entry.is_directory()) {
    if (::mkdirat(parent, name, 0755) != 0) throw_system_error("cannot create {}", path);
    const UniqueFd directory(::openat(parent, name, O_PATH | O_CLOEXEC));
    for (const auto& [child_name, child] : entry.children) {
      create_entry_at(directory.get(), child_name.c_str(), join_path(path, child_name), child);
    }
    return;
  }
  const UniqueFd file(::openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  const auto fill = [&] {
    if (entry.is_file()) return write_all(file.get(), entry.content);
    const std::array<timespec, 2> times = {timespec{0, UTIME_OMIT}, get_device_marker(entry)};
    return ::futimens(file.get(), times.data()) == 0;
  };
  if (!file || !fill() || ::fchmod(file.get(), entry.mode) != 0)
    throw_system_error("cannot write {}", path);
}

void create_entry(const std::string& path, const Tree& entry) {
  create_entry_at(AT_FDCWD, path.c_str(), path, entry);
}

void replace_entry(const std::string& path, const Tree& entry) {
  const std::string staging_path = fs::path(path).replace_filename(kStagingName);
  create_entry(staging_path, entry);
  if (entry.is_directory() || fs::is_directory(fs::symlink_status(path))) fs::remove_all(path);
  fs::rename(staging_path, path);
}

// FNV-1a, which unlike std::hash is the same in every build.
std::string compute_fingerprint(std::string_view path, std::string_view content) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : content) hash = (hash ^ byte) * 0x100000001b3;
  return std::format("{:016x} {}", hash, encode_hex(path));
}

std::string format_manifest(const Tree& tree) {
  std::string manifest;
  tree.visit_entries([&](const std::string& path, const Tree& entry) {
    manifest +=
        compute_fingerprint(path, entry.kind == Tree::Kind::device ? "" : entry.content) + '\n';
  });
  return manifest;
}

void check_matches_manifest(const fs::path& directory, const std::string& manifest) {
  const std::vector<std::string_view> lines = split_string(manifest, '\n');
  const std::set<std::string_view> known(lines.begin(), lines.end());
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory)) {
    const std::string path = entry.path().lexically_relative(directory);
    if (path == kManifestName) continue;
    std::string content = read_link(entry.path());
    if (!entry.is_symlink() && entry.is_regular_file() && entry.file_size() != 0) {
      content = try_read_file(entry.path()).value_or("");
    }
    if (!known.contains(compute_fingerprint(path, content))) {
      throw_error("cannot overwrite {}: it does not match {}; use an empty output directory",
                  entry.path().string(), kManifestName);
    }
  }
}

// Atomic if the file system supports it. The old `target` ends up at `source`.
void exchange_paths(const fs::path& source, const fs::path& target) {
  if (::renameat2(AT_FDCWD, source.c_str(), AT_FDCWD, target.c_str(), RENAME_EXCHANGE) == 0) return;
  if (fs::exists(fs::symlink_status(target))) fs::rename(target, source.string() + ".old");
  fs::rename(source, target);
}

// Blocks all signals for the duration of a scope.
class SignalBlocker {
 public:
  SignalBlocker() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalBlocker(const SignalBlocker&) = delete;
  ~SignalBlocker() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

}  // namespace

timespec get_device_marker(const Tree& device) {
  const auto numbers = split_string(device.content, ':');
  return encode_device_marker({static_cast<uint32_t>(parse_number(numbers.at(0)).value()),
                               static_cast<uint32_t>(parse_number(numbers.at(1)).value())});
}

void update_tree(const std::string& directory, const Tree& before, const Tree& after) {
  for (const auto& [name, entry] : after.children) {
    const std::string path = std::format("{}/{}", directory, name);
    const Tree* old = before.find(name);
    if (old != nullptr && old->is_directory() && entry.is_directory()) {
      update_tree(path, *old, entry);
    } else if (old == nullptr || *old != entry) {
      replace_entry(path, entry);
    }
  }
  for (const auto& [name, entry] : before.children) {
    if (!after.children.contains(name)) fs::remove_all(fs::path(directory) / name);
  }
}

void write_tree(const std::string& directory, const Tree& tree) {
  if (fs::exists(directory) && !fs::is_directory(directory)) {
    throw_error("{} is not a directory", directory);
  }
  fs::create_directories(directory);
  const fs::path root = directory;
  const fs::path staging_path = root / kStagingName;
  fs::remove_all(staging_path);
  const std::string old_manifest = try_read_file(root / kManifestName).value_or("");
  check_matches_manifest(root, old_manifest);

  // The new tree is staged first, so that a full disk or a kill leaves the old one intact. During
  // the exchange, the manifest lists both trees.
  const std::string manifest = format_manifest(tree);
  try {
    create_entry(staging_path, tree);
    write_file_atomically(staging_path / "both", old_manifest + manifest);
    write_file_atomically(staging_path / "new", manifest);
  } catch (const std::exception&) {
    fs::remove_all(staging_path);
    throw;
  }
  {
    const SignalBlocker signal_blocker;
    fs::rename(staging_path / "both", root / kManifestName);
    for (const auto& [name, entry] : tree.children)
      exchange_paths(staging_path / name, root / name);
    for (const std::string& name : list_directory(root)) {
      const bool stays =
          tree.children.contains(name) || name == kManifestName || name == kStagingName;
      if (!stays) fs::rename(root / name, staging_path / name);
    }
    fs::rename(staging_path / "new", root / kManifestName);
  }
  fs::remove_all(staging_path);
}

}  // namespace kfdsim
