// Maps a client's path to its backing file and to the faults that the machine injects on it.
#pragma once

#include <fcntl.h>

#include "common/tree.h"
#include "sim/preload/library.h"
#include "sim/preload/resolve.h"

namespace kfdsim::sim {

enum class Links { follow, keep_last };

constexpr Links get_link_policy(int at_flags) {
  return (at_flags & AT_SYMLINK_NOFOLLOW) != 0 ? Links::keep_last : Links::follow;
}

// A fast filter that rejects nearly all paths outside /sys, /dev and /proc.
bool may_concern_machine(const char* path);

class Route {
 public:
  Route(int directory, const char* path, Links links);

  // The backing path, relative to the same directory descriptor.
  const char* get_backing_path() const { return path_; }
  const Faults& get_faults() const { return faults_; }
  // Writes a trace line if the path belongs to the machine.
  void trace_call(const char* call, int error) const;

 private:
  const char* path_;
  Path client_path_, backing_path_;
  Faults faults_;
};

constexpr bool is_device_name(std::string_view name) {
  return name == "kfd" || name.starts_with("card") || name.starts_with("renderD");
}

constexpr bool is_failure(long result) { return result < 0; }
constexpr bool is_failure(const void* result) { return result == nullptr; }

// Kept out of line, so that a Route's buffers cost other calls no stack.
template <typename Call>
[[gnu::noinline]] auto call_routed(const char* name, int directory, const char* path, Links links,
                                   uint8_t Faults::* fault, const Call& call) {
  using Result = decltype(call(path, Faults{}));
  const Route route(directory, path, links);
  Result result{};
  if (const int error = route.get_faults().*fault) {
    if constexpr (!std::is_pointer_v<Result>) result = -1;
    errno = error;
  } else {
    result = call(route.get_backing_path(), route.get_faults());
  }
  route.trace_call(name, is_failure(result) ? errno : 0);
  return result;
}

// Returns `call(backing_path, faults)`, or fails with the errno in `fault` if that is set.
template <typename Call>
auto call_with_route(const char* name, int directory, const char* path, Links links,
                     uint8_t Faults::* fault, const Call& call) {
  if (!may_concern_machine(path)) return call(path, Faults{});
  return call_routed(name, directory, path, links, fault, call);
}

}  // namespace kfdsim::sim
