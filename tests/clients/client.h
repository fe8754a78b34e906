// What the client programs share. Each runs the scenarios named on its command line, and exits 1
// at the first check that fails.
#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>

#define CHECK(condition) ::kfdsim::test::check_condition(condition, #condition, __FILE__, __LINE__)
// For the calls of HSA, HIP, libhsakmt and libdrm, which all return 0 on success.
#define CALL(call) ::kfdsim::test::check_status(call, #call, __FILE__, __LINE__)

namespace kfdsim::test {

inline void check_condition(bool holds, const char* what, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
  std::fflush(stdout);
  ::_exit(1);
}

inline void check_status(int status, const char* what, const char* file, int line) {
  if (status != 0) std::fprintf(stderr, "status %#x\n", status);
  check_condition(status == 0, what, file, line);
}

// sched_yield() would cost a whole time slice on a loaded host.
inline void sleep_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(1)); }

// Polls `condition` until it is true or 30 s pass. Returns false on a timeout.
template <typename Condition>
bool wait_until(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    sleep_briefly();
  }
  return true;
}

// Sleeps long enough that a queue that should be blocked would have advanced.
inline void sleep_for_queues() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

inline int run_scenarios(int argc, char** argv,
                         const std::map<std::string, void (*)()>& scenarios) {
  for (int i = 1; i < argc; ++i) {
    CHECK(scenarios.count(argv[i]) != 0);
    scenarios.at(argv[i])();
    std::printf("%s ok\n", argv[i]);
    std::fflush(stdout);
  }
  return 0;
}

}  // namespace kfdsim::test
