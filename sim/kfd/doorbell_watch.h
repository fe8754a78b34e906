// Lets the queue thread sleep until a doorbell is written. The client's doorbell mappings are
// write-protected meanwhile, so its next store blocks in the kernel and raises no signal.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "common/unique_fd.h"

namespace kfdsim::sim {

class DoorbellWatch {
 public:
  void add_mapping(std::span<std::byte> view);

  // Returns false if the host denies userfaultfd(). Stores before this call cause no wakeup.
  bool enable_protection();
  // Returns true if a store is blocked until disable_protection() is called.
  bool wait_for_store(std::chrono::milliseconds timeout) const;
  void disable_protection();

  void close_descriptor() { faults_.reset(); }

 private:
  void set_all_protected(bool on);

  std::mutex mutex_;
  UniqueFd faults_;
  bool is_unavailable_ = false, is_protected_ = false;
  std::vector<std::span<std::byte>> views_;
};

}  // namespace kfdsim::sim
