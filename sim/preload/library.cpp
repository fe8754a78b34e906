#include "sim/preload/library.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <format>
#include <mutex>

#include "sim/devices/simulator.h"
#include "sim/preload/resolve.h"
#include "sim/support/settings.h"

extern "C" [[gnu::weak]] int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(),
                                               void* library);

namespace kfdsim::sim {
namespace {

// Never destroyed: queues may still be running while the process exits.
std::atomic<Simulator*> instance;
std::mutex creation_mutex;

void prepare_fork() {
  creation_mutex.lock();
  if (Simulator* current = instance) current->lock_for_fork();
}

void resume_parent() {
  if (Simulator* current = instance) current->unlock_after_fork();
  creation_mutex.unlock();
}

void reset_child() {
  if (Simulator* parent_simulator = instance.exchange(nullptr))
    parent_simulator->close_descriptors();
  creation_mutex.unlock();
}

// glibc's pthread_atfork is a stub around a function that musl lacks, so neither can be required.
int register_fork_handlers() {
  if (is_glibc()) return __register_atfork(prepare_fork, resume_parent, reset_child, nullptr);
  const auto atfork =
      reinterpret_cast<decltype(&pthread_atfork)>(::dlsym(RTLD_DEFAULT, "pthread_atfork"));
  return atfork(prepare_fork, resume_parent, reset_child);
}

bool has_machine_file() {
  Path path(get_settings().state_directory);
  path.append_text("/");
  path.append_text(kMachineFileName);
  const int saved_errno = errno;
  return set_errno_and_return(saved_errno,
                              ::syscall(SYS_faccessat, AT_FDCWD, path.get_c_string(), F_OK) == 0);
}

Simulator* create_simulator() {
  try {
    return new Simulator(get_settings().state_directory, get_settings().visible);
  } catch (const std::exception& error) {
    static bool warned = false;
    if (!std::exchange(warned, true)) {
      log_warning(std::format("cannot use the machine in {}: {}", get_settings().state_directory,
                              error.what()));
    }
    throw;
  }
}

}  // namespace

bool is_simulation_active() {
  if (inside_simulator) return false;
  enum : int { unknown, present, absent };
  static std::atomic<int> machine = unknown;
  if (machine == unknown) machine = has_machine_file() ? present : absent;
  return machine == present;
}

UnmapMonitor* find_active_unmap_monitor() {
  Simulator* current = instance;
  if (current == nullptr || inside_simulator) return nullptr;
  return current->get_unmap_monitor().is_watching() ? &current->get_unmap_monitor() : nullptr;
}

Simulator& get_simulator() {
  if (Simulator* current = instance) return *current;
  [[maybe_unused]] static const int once = register_fork_handlers();
  const std::lock_guard lock(creation_mutex);
  if (instance == nullptr) instance = create_simulator();
  return *instance;
}

}  // namespace kfdsim::sim
