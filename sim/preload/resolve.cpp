#include "sim/preload/resolve.h"

#include <fcntl.h>

#include <cerrno>

#include "sim/support/descriptors.h"
#include "sim/support/settings.h"

namespace kfdsim::sim {
namespace {

// True if `path` must resolve only in the simulated tree, with no fallback to the host.
bool is_owned_by_tree(std::string_view path) {
  return is_within(path, "/sys") || is_within(path, "/dev/dri") || path == "/dev/kfd";
}

// KFD's directories hold most of the files, and no path to or below them passes through a host
// entry.
bool is_kfd_subtree(std::string_view path) {
  return (path.starts_with("/sys/class/kfd/") || path.starts_with("/sys/devices/virtual/kfd/")) &&
         path.find("..") == std::string_view::npos;
}

bool is_regular_file(const char* path) {
  struct stat status{};
  return ::syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISREG(status.st_mode);
}

std::string_view take_component(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of('/'), rest.size()));
  const std::string_view component = rest.substr(0, rest.find('/'));
  rest.remove_prefix(component.size());
  return component;
}

}  // namespace

std::string_view get_client_path(std::string_view host_path) {
  const std::string_view tree = get_settings().tree;
  if (!get_settings().redirect || !is_within(host_path, tree)) return host_path;
  return host_path == tree ? "/" : host_path.substr(tree.size());
}

// The path is resolved here rather than by the kernel, because an absolute link in the tree
// represents a host entry: the client must get that entry, and never the link.
void redirect_path(std::string_view path, bool follow_last_link, Path& backing_path) {
  constexpr int kMaxLinks = 40;
  const std::string_view tree = get_settings().tree;
  backing_path.assign_text(tree);
  if (is_within(path, "/proc")) {
    backing_path.append_text(path);
    if (!is_regular_file(backing_path.get_c_string())) backing_path.assign_text(path);
    return;
  }
  if (is_kfd_subtree(path)) return backing_path.append_text(path);
  Path pending(path);
  std::string_view rest = pending.get_view();
  bool leaves_tree = false;
  for (int links = 0; links < kMaxLinks && rest.find_first_not_of('/') != std::string_view::npos;) {
    const std::string_view component = take_component(rest);
    const size_t parent_length = backing_path.get_view().size();
    if (component == ".") continue;
    if (component == "..") {
      backing_path.truncate_to_length(std::max(backing_path.get_view().rfind('/'), tree.size()));
      continue;
    }
    backing_path.append_text("/");
    backing_path.append_text(component);
    const std::string_view reached = backing_path.get_view().substr(tree.size());
    char buffer[PATH_MAX];
    const std::string_view target = read_link_target(backing_path.get_c_string(), buffer);
    if (target.empty() && errno == EINVAL && reached != "/proc") continue;
    if (target.empty()) {
      leaves_tree = !is_owned_by_tree(reached);
      break;
    }
    if (target.front() == '/') {
      backing_path.assign_text(target);
      break;
    }
    if (rest.empty() && !follow_last_link) break;
    backing_path.truncate_to_length(parent_length);
    Path continued(target);
    continued.append_text(rest);
    pending.assign_text(continued.get_view());
    rest = pending.get_view();
    ++links;
  }
  if (leaves_tree || backing_path.get_view() == tree)
    backing_path.assign_text(get_client_path(backing_path.get_view()));
  backing_path.append_text(rest);
}

bool find_real_path(const char* backing_path, bool follow_last_link, Path& real) {
  const int flags = O_PATH | O_CLOEXEC | (follow_last_link ? 0 : O_NOFOLLOW);
  const int fd = ::syscall(SYS_openat, AT_FDCWD, backing_path, flags);
  if (fd < 0) return false;
  const bool found = make_absolute_path(fd, "", real);
  ::syscall(SYS_close, fd);
  return found;
}

bool make_absolute_path(int directory, std::string_view path, Path& absolute) {
  char buffer[PATH_MAX];
  const std::string_view base = read_link_target(
      directory == AT_FDCWD ? "/proc/self/cwd" : DescriptorLink(directory).path, buffer);
  if (!base.starts_with('/')) return false;
  absolute.assign_text(get_client_path(base));
  if (!path.empty() && absolute.get_view() != "/") absolute.append_text("/");
  absolute.append_text(path);
  return true;
}

}  // namespace kfdsim::sim
