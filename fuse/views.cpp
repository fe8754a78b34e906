#include "fuse/views.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "common/files.h"
#include "common/text.h"
#include "control/state/state_directory.h"

namespace kfdsim {
namespace {

namespace fs = std::filesystem;

bool is_minor_list(const std::string& name) {
  return !name.empty() && name != kFullView && name != kHostView;
}

SharedMachine restrict_to_minors(const Machine& machine, const std::string& minors) {
  const std::vector<std::string_view> allowed = split_string(minors, ',');
  const auto restricted = std::make_shared<Machine>(machine);
  restrict_visibility(*restricted, [&](uint32_t index) {
    return std::ranges::contains(allowed, std::to_string(machine.nodes[index]->render_minor));
  });
  return restricted;
}

void write_view_directory(const fs::path& state_directory, const std::string& name,
                          const Machine& machine) {
  const fs::path directory = state_directory / kViewsName / name;
  if (fs::create_directories(directory)) {
    fs::create_hard_link(state_directory / kLiveStateFileName, directory / kLiveStateFileName);
    fs::create_symlink("../../" + kControlSocketName, directory / kControlSocketName);
  }
  write_machine(directory, machine);
}

bool needs_opens(const Tree& entry) {
  const bool writable = entry.is_file() && (entry.mode & 0222) != 0;
  return writable || entry.follows_usage || entry.faults != Faults{.read = entry.faults.read} ||
         std::ranges::any_of(entry.children,
                             [](const auto& child) { return needs_opens(child.second); });
}

// Uses the deepest existing ancestor of `path`.
bool is_usage_dependent(const Tree& root, std::string_view path) {
  if (const Tree* entry = root.find(path)) return entry->follows_usage;
  const size_t slash = path.rfind('/');
  return slash != std::string_view::npos && is_usage_dependent(root, path.substr(0, slash));
}

}  // namespace

void add_host_entries(Tree& tree, const Tree& host) {
  for (const auto& [name, entry] : host.children) {
    const auto [ours, added] = tree.children.try_emplace(name, entry);
    if (!added && entry.shared_with_host && ours->second.is_directory()) {
      add_host_entries(ours->second, entry);
    }
  }
}

Views::Views(SharedMachine machine, Tree host, std::string state_directory, bool may_cache)
    : host_(std::move(host)),
      state_directory_(std::move(state_directory)),
      may_cache_(may_cache),
      live_(LiveState::open(state_directory_)),
      machine_(std::move(machine)) {}

Views::View Views::make_view(SharedMachine machine, const std::string& name, Tree tree) const {
  if (!name.empty()) {
    for (const auto& [top, entries] : host_.children) {
      if (top != "dev" || name == kHostView) add_host_entries(tree.add_directory(top), entries);
    }
    // Mounted into every client, even while it is empty.
    tree.add_directory("dev/dri");
  }
  const Tree* cached = tree.find(kCachedPath);
  const bool cacheable = may_cache_ && cached != nullptr && !needs_opens(*cached);
  return {std::move(machine), std::move(tree), cacheable};
}

Views::View Views::generate_view(SharedMachine machine, const std::string& name) const {
  if (is_minor_list(name)) machine = restrict_to_minors(*machine, name);
  View view = make_view(machine, name, generate_tree(*machine));
  if (!name.empty()) write_view_directory(state_directory_, name, *machine);
  return view;
}

void Views::add_view(const std::string& name, Tree tree) {
  views_[name] = make_view(machine_, name, std::move(tree));
}

void Views::publish_machine(const SharedMachine& machine) {
  std::map<std::string, View> fresh;
  {
    const auto held = acquire_lock();
    for (const auto& [name, view] : views_) fresh[name];
  }
  for (auto& [name, view] : fresh) view = generate_view(machine, name);
  const auto held = acquire_lock();
  machine_ = machine;
  views_.swap(fresh);
}

Views::View* Views::find_view(const std::string& name) {
  if (const auto found = views_.find(name); found != views_.end()) return &found->second;
  if (is_minor_list(name) && name.find_first_not_of("0123456789,") != std::string::npos) {
    return nullptr;
  }
  return &views_.emplace(name, generate_view(machine_, name)).first->second;
}

std::unique_lock<std::mutex> Views::acquire_lock() {
  std::unique_lock lock(mutex_);
  ++lock_count_;
  return lock;
}

const Tree* Views::find_entry(const std::string& view, std::string_view path) {
  View* found = find_view(view);
  if (found == nullptr) return nullptr;
  const Tree* entry = found->tree.find(path);
  if (entry != nullptr ? !entry->follows_usage : !is_usage_dependent(found->tree, path))
    return entry;
  // One listing looks up thousands of entries, and add_usage() rebuilds them all.
  if (std::exchange(found->usage_lock_count, lock_count_) != lock_count_) {
    if (Usage usage = live_.get_usage(); usage != found->applied_usage) {
      add_usage(found->tree, *found->machine, usage);
      found->applied_usage = std::move(usage);
    }
  }
  return found->tree.find(path);
}

bool Views::is_cacheable(const std::string& view) {
  const View* found = find_view(view);
  return found != nullptr && found->cacheable;
}

}  // namespace kfdsim
