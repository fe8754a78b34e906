// Comparison primitives for KFD nodes, cards and other files.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "generator/sysfs/kfd_keys.h"
#include "validators/diff/diff.h"
#include "validators/dumps/view.h"

namespace kfdsim {

class Comparer {
 public:
  using PathClassifier = std::function<DiffCategory(const std::string&)>;
  // May override a key's declared category.
  using Adjust = std::function<void(Difference&)>;

  explicit Comparer(DiffResult& result) : result_(result) {}

  bool is_exact() const { return result_.exact; }
  void add_difference(Difference difference) {
    result_.differences.push_back(std::move(difference));
  }
  void count_value() { ++result_.values; }

  // A file that one side lacks differs only if that side's directory is known to be complete.
  void compare_properties(const std::string& path, const Tree* a, const Tree* b, PropertyFile kind,
                          const Adjust& adjust);
  void compare_entry(const std::string& path, const Tree* a, const Tree* b, DiffCategory category);
  void compare_directory(const std::string& path, const Tree& a, const Tree& b,
                         const PathClassifier& classify_path, const std::string& prefix = "");
  // Excludes a directory of either side from later comparisons.
  void skip_directory(const Tree* directory) { skipped_.insert(directory); }

 private:
  // False when a fault or an unread file leaves no content to compare.
  bool are_readable(const std::string& path, const Tree& a, const Tree& b, DiffCategory category);

  DiffResult& result_;
  std::set<const Tree*> skipped_;
};

using NodePairs = std::vector<std::pair<const NodeView*, const NodeView*>>;

// Pairs each GPU with the most similar one. An unmatched GPU is paired with null.
NodePairs pair_gpus(const MachineView& a, const MachineView& b);

// If `are_whole_machines`, the sets of GPUs and their links must match.
void compare_nodes(Comparer& comparer, const MachineView& a, const MachineView& b,
                   const NodePairs& gpus, bool are_whole_machines);

// Whether the catalog lists this device as an APU.
bool shares_host_memory(uint64_t device_id);

}  // namespace kfdsim
