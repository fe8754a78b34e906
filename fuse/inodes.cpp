#include "fuse/inodes.h"

#include "control/state/state_directory.h"

namespace kfdsim {
namespace {

Tree copy_without_children(const Tree& entry) {
  return {.kind = entry.kind,
          .mode = entry.mode,
          .faults = entry.faults,
          .follows_usage = entry.follows_usage,
          .content = entry.content};
}

}  // namespace

Inodes::Inodes(Views& views, Caching caching, const std::string& state_link)
    : views_(views),
      caching_(caching),
      state_link_{.kind = Tree::Kind::link, .mode = 0777, .content = state_link} {
  inodes_[kRoot] = {.parent = kRoot, .path = caching == Caching::cached ? kCachedPath : ""};
}

const Tree* Inodes::find_current_entry(const Inode& inode) const {
  if (inode.view.empty() && inode.path == kStateLinkName) return &state_link_;
  if (caching_ == Caching::cached && !views_.is_cacheable(inode.view)) return nullptr;
  return views_.find_entry(inode.view, inode.path);
}

uint64_t Inodes::look_up_child(uint64_t parent, const std::string& name) {
  Inode& directory = inodes_.at(parent);
  Inode fresh = {parent, name, directory.view, join_path(directory.path, name)};
  if (parent == kRoot && name.starts_with(kViewPrefix)) {
    fresh.view = name.substr(kViewPrefix.size());
    fresh.path = directory.path;
  }
  const Tree* entry = find_current_entry(fresh);
  if (entry == nullptr) return 0;
  uint64_t& id = directory.children[name];
  if (id == 0 || is_inode_stale(inodes_.at(id), entry)) {
    id = next_id_++;
    fresh.entry = copy_without_children(*entry);
    inodes_.emplace(id, std::move(fresh));
  }
  ++inodes_.at(id).lookups;
  return id;
}

void Inodes::release_lookups(uint64_t id, uint64_t lookups) {
  const auto found = inodes_.find(id);
  if (id == kRoot || found == inodes_.end()) return;
  found->second.lookups -= lookups;
  if (found->second.lookups != 0) return;
  if (const auto parent = inodes_.find(found->second.parent); parent != inodes_.end()) {
    auto& siblings = parent->second.children;
    const auto link = siblings.find(found->second.name);
    if (link != siblings.end() && link->second == id) siblings.erase(link);
  }
  inodes_.erase(found);
}

bool Inodes::is_inode_stale(const Inode& inode, const Tree* now) const {
  if (now == nullptr || now->kind != inode.entry.kind) return true;
  if (caching_ == Caching::cached) return copy_without_children(*now) != inode.entry;
  return now->kind == Tree::Kind::link && now->content != inode.entry.content;
}

void Inodes::collect_invalidations(uint64_t id, std::vector<Invalidation>& invalidations) {
  Inode& directory = inodes_.at(id);
  if (caching_ == Caching::cached) invalidations.push_back({id});  // its listing
  for (auto child = directory.children.begin(); child != directory.children.end();) {
    Inode& inode = inodes_.at(child->second);
    const Tree* now = find_current_entry(inode);
    if (is_inode_stale(inode, now)) {
      invalidations.push_back({id, child->first});
      child = directory.children.erase(child);
      continue;
    }
    // Invalidating an entry also detaches mounts on it, in every namespace. This unmounts the
    // cached connection when the topology gains a fault that must be returned from open.
    if (inode.path == kCachedPath && !views_.is_cacheable(inode.view)) {
      invalidations.push_back({id, child->first});
    }
    if (now->mode != inode.entry.mode || now->faults != inode.entry.faults) {
      invalidations.push_back({child->second});
      inode.entry = copy_without_children(*now);
    }
    if (now->is_directory()) collect_invalidations(child->second, invalidations);
    ++child;
  }
}

std::vector<Invalidation> Inodes::take_invalidations() {
  std::vector<Invalidation> invalidations;
  collect_invalidations(kRoot, invalidations);
  return invalidations;
}

}  // namespace kfdsim
