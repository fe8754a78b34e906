// The inodes that the kernel has looked up through one connection, and their invalidation.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "fuse/views.h"

namespace kfdsim {

// A live connection serves the whole tree and receives every open and read. A cached connection
// serves only kCachedPath, and the kernel caches all of its replies.
enum class Caching : uint8_t { live, cached };

struct Inode {
  uint64_t parent = 0;
  std::string name;
  std::string view;
  std::string path;
  // The entry at lookup time, without children. A cached connection reads this content, so a
  // changed file becomes a new inode, and a reader of the old inode never sees a mixture.
  Tree entry;
  uint64_t lookups = 0;
  std::map<std::string, uint64_t> children;
};

// A directory entry to invalidate, or the inode's own data if `name` is empty.
struct Invalidation {
  uint64_t inode = 0;
  std::string name;
};

// Callers hold the lock of the views.
class Inodes {
 public:
  static constexpr uint64_t kRoot = 1;

  Inodes(Views& views, Caching caching, const std::string& state_link);

  const Inode& get_inode(uint64_t id) const { return inodes_.at(id); }
  // The inode's entry in the current tree; null if it was removed.
  const Tree* find_current_entry(const Inode& inode) const;
  // Counts one reference by the kernel. 0 if there is no such entry.
  uint64_t look_up_child(uint64_t parent, const std::string& name);
  void release_lookups(uint64_t id, uint64_t lookups);
  // Compares the inodes with the views after a change.
  std::vector<Invalidation> take_invalidations();

 private:
  bool is_inode_stale(const Inode& inode, const Tree* now) const;
  void collect_invalidations(uint64_t id, std::vector<Invalidation>& invalidations);

  Views& views_;
  const Caching caching_;
  const Tree state_link_;
  std::unordered_map<uint64_t, Inode> inodes_;
  uint64_t next_id_ = kRoot + 1;
};

}  // namespace kfdsim
