// Futex operations on a word that other processes may share.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>

namespace kfdsim {

// Returns when woken, on timeout, on a signal, or immediately if `word` differs from `expected`.
inline void wait_on_futex(const std::atomic<uint32_t>& word, uint32_t expected,
                          std::chrono::nanoseconds timeout) {
  const timespec relative{timeout.count() / std::nano::den, timeout.count() % std::nano::den};
  ::syscall(SYS_futex, &word, FUTEX_WAIT, expected, &relative);
}

inline void increment_and_wake_futex(std::atomic<uint32_t>& word) {
  ++word;
  ::syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX);
}

}  // namespace kfdsim
