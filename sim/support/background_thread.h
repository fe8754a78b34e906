// Threads that the simulator starts inside the client's process.
#pragma once

#include <pthread.h>
#include <sys/prctl.h>

#include <csignal>
#include <memory>
#include <thread>

namespace kfdsim::sim {

// The thread receives none of the client's signals, only the faults of its own memory accesses.
template <typename Function>
std::thread start_background_thread(const char* name, Function function) {
  sigset_t blocked, previous;
  ::sigfillset(&blocked);
  ::sigdelset(&blocked, SIGSEGV);
  ::sigdelset(&blocked, SIGBUS);
  // A new thread inherits the mask of its creator.
  ::pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  const auto restore_mask = [](sigset_t* mask) { ::pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore_mask)> restorer(&previous);
  return std::thread([name, function] {
    ::prctl(PR_SET_NAME, name);
    function();
  });
}

}  // namespace kfdsim::sim
