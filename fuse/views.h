// The trees that a FUSE server shows of one machine; see control/state/get_state_directory.h.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "control/machine_file.h"
#include "control/state/live_state.h"
#include "generator/generator.h"

namespace kfdsim {

// Adds the entries of `host` that `tree` lacks, within their shared directories.
void add_host_entries(Tree& tree, const Tree& host);

// The view with an empty name is the machine's own tree. Each is generated when first asked for.
class Views {
 public:
  // `may_cache` is false when every access must reach the server.
  Views(SharedMachine machine, Tree host, std::string state_directory, bool may_cache);

  // Adds a view whose tree the caller has already generated.
  void add_view(const std::string& name, Tree tree);
  // Has no effect if it throws. The caller must not hold the lock.
  void publish_machine(const SharedMachine& machine);

  // Held around the calls below, and for as long as their results are used.
  [[nodiscard]] std::unique_lock<std::mutex> acquire_lock();
  // Null if there is no such view or entry. Updates the entries that have follows_usage set, once
  // per acquire_lock().
  const Tree* find_entry(const std::string& view, std::string_view path);
  // Whether kCachedPath can be served without open requests.
  bool is_cacheable(const std::string& view);

 private:
  struct View {
    SharedMachine machine;
    Tree tree;
    bool cacheable = false;
    // The value of lock_count_ when the usage was last read.
    uint64_t usage_lock_count = 0;
    std::optional<Usage> applied_usage;
  };

  View make_view(SharedMachine machine, const std::string& name, Tree tree) const;
  View generate_view(SharedMachine machine, const std::string& name) const;
  View* find_view(const std::string& name);

  const Tree host_;
  const std::string state_directory_;
  const bool may_cache_;
  const LiveState live_;
  std::mutex mutex_;
  uint64_t lock_count_ = 0;
  SharedMachine machine_;
  std::map<std::string, View> views_;
};

}  // namespace kfdsim
