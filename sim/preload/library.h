// The definitions common to the preloaded library's libc wrappers.
//
// Thread cancellation in a wrapped call unwinds with the client's C++ runtime, so no wrapper holds
// an object with a destructor while it calls the next definition.
#pragma once

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <exception>

#include "sim/support/report.h"

// Defines the exported function `name`. It has another name in C++, so that it does not clash with
// whatever the libc headers declare, redirect or inline.
#define KFDSIM_WRAP(result, name, parameters)                                               \
  extern "C" [[gnu::visibility("default")]] result kfdsim_##name parameters __asm__(#name); \
  result kfdsim_##name parameters

// Exports the wrapper of `name` as `alias` too: on 64-bit Linux the *64 calls are the same calls.
#define KFDSIM_ALIAS(alias_name, name) \
  extern "C"                           \
      [[gnu::visibility("default"),    \
        gnu::alias(#name)]] decltype(kfdsim_##name) kfdsim_##alias_name __asm__(#alias_name)

// The next definition of `name` in the lookup order, or null.
#define KFDSIM_NEXT(name)                                         \
  reinterpret_cast<decltype(&kfdsim_##name)>([] {                 \
    static std::atomic<void*> next_function;                      \
    if (next_function.load(std::memory_order_relaxed) == nullptr) \
      next_function = ::dlsym(RTLD_NEXT, #name);                  \
    return next_function.load(std::memory_order_relaxed);         \
  }())

extern "C" [[gnu::weak]] const char* gnu_get_libc_version();

namespace kfdsim::sim {

// musl loads the library too, but lays out its structures differently.
inline bool is_glibc() { return gnu_get_libc_version != nullptr; }

class Simulator;
class UnmapMonitor;

// Set while this thread runs the simulator, whose own libc calls bypass the wrappers.
[[gnu::tls_model("initial-exec")]] inline thread_local bool inside_simulator = false;

// Whether a machine exists and the caller is not the simulator itself.
bool is_simulation_active();

Simulator& get_simulator();
// Returns null unless a GPU has been given access to ordinary memory of this process.
UnmapMonitor* find_active_unmap_monitor();

// Calls `work` with the Simulator, and returns the errno value that it threw, or 0.
template <typename Work>
int call_simulator(const Work& work) noexcept {
  const int saved_errno = errno;
  int cancel_state = 0;
  ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  inside_simulator = true;
  int error = 0;
  try {
    work(get_simulator());
  } catch (const std::exception&) {
    error = get_caught_errno();
  }
  inside_simulator = false;
  ::pthread_setcancelstate(cancel_state, nullptr);
  errno = saved_errno;
  return error;
}

template <typename Result>
Result set_errno_and_return(int error, Result result) {
  errno = error;
  return result;
}

}  // namespace kfdsim::sim
