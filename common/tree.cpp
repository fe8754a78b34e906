#include "common/tree.h"

#include <algorithm>
#include <format>
#include <utility>
#include <vector>

#include "common/text.h"

namespace kfdsim {
namespace {

// Removes and returns the first component of `path`.
std::string_view pop_name(std::string_view& path) {
  const size_t slash = path.find('/');
  const std::string_view name = path.substr(0, slash);
  path.remove_prefix(slash == std::string_view::npos ? path.size() : slash + 1);
  return name;
}

Tree& add_leaf(Tree& root, std::string_view path, Tree::Kind kind, uint16_t mode,
               std::string content) {
  Tree& leaf = root.add_directory(path);
  leaf = {.kind = kind, .mode = mode, .content = std::move(content)};
  return leaf;
}

void visit_children(const Tree& directory, std::string& path,
                    const std::function<void(const std::string&, const Tree&)>& visit) {
  const size_t length = path.size();
  for (const auto& [name, child] : directory.children) {
    path.append(length == 0 ? "" : "/").append(name);
    visit(path, child);
    visit_children(child, path, visit);
    path.resize(length);
  }
}

}  // namespace

std::string join_path(std::string_view directory, std::string_view name) {
  return std::string(directory).append(directory.empty() ? "" : "/").append(name);
}

Tree& Tree::add_directory(std::string_view path) {
  Tree* current = this;
  while (!path.empty()) {
    const std::string_view name = pop_name(path);
    if (name.empty()) continue;
    if (!current->is_directory()) *current = {};
    auto child = current->children.lower_bound(name);
    if (child == current->children.end() || child->first != name) {
      child = current->children.emplace_hint(child, name, Tree{.partial = current->partial});
    }
    current = &child->second;
  }
  return *current;
}

Tree& Tree::add_file(std::string_view path, std::string bytes, uint16_t permissions) {
  return add_leaf(*this, path, Kind::file, permissions, std::move(bytes));
}

Tree& Tree::add_link(std::string_view path, std::string target) {
  return add_leaf(*this, path, Kind::link, 0777, std::move(target));
}

Tree& Tree::add_device(std::string_view path, uint32_t major, uint32_t minor,
                       uint16_t permissions) {
  return add_leaf(*this, path, Kind::device, permissions, std::format("{}:{}", major, minor));
}

Tree& Tree::add_link_to(std::string_view path, std::string_view target_path) {
  const auto from = split_tokens(path, "/");
  const auto to = split_tokens(target_path, "/");
  // A sysfs link always ends in the target's name, even if the link is below the target.
  size_t common = 0;
  while (common + 1 < std::min(from.size(), to.size()) && from[common] == to[common]) ++common;
  std::vector<std::string_view> steps(from.size() - 1 - common, "..");
  steps.insert(steps.end(), to.begin() + static_cast<ptrdiff_t>(common), to.end());
  return add_link(path, format_list(steps, "/"));
}

Tree& Tree::add_host_directory(std::string_view path) {
  shared_with_host = true;
  if (path.empty()) return *this;
  Tree& child = add_directory(pop_name(path));
  return child.add_host_directory(path);
}

void Tree::remove_entry(std::string_view path) {
  const size_t slash = path.rfind('/');
  Tree* parent = slash == std::string_view::npos ? this : find(path.substr(0, slash));
  if (parent != nullptr) parent->children.erase(std::string(path.substr(slash + 1)));
}

const Tree* Tree::find(std::string_view path) const {
  const Tree* current = this;
  while (!path.empty()) {
    const std::string_view name = pop_name(path);
    if (name.empty()) continue;
    const auto child = current->children.find(name);
    if (child == current->children.end()) return nullptr;
    current = &child->second;
  }
  return current;
}

Tree* Tree::find(std::string_view path) {
  return const_cast<Tree*>(std::as_const(*this).find(path));
}

std::string Tree::resolve_links(std::string_view path) const {
  constexpr int kMaxLinks = 40;  // the kernel's limit
  std::vector<std::string_view> pending = split_tokens(path, "/");
  std::ranges::reverse(pending);
  std::vector<std::string_view> names;
  std::vector<const Tree*> ancestors = {this};
  for (int links = 0; !pending.empty();) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (name == ".") continue;
    if (name == "..") {
      if (names.empty()) return "";
      names.pop_back();
      ancestors.pop_back();
      continue;
    }
    const Tree* child = ancestors.back()->find(name);
    if (child == nullptr) return "";
    if (child->kind != Kind::link) {
      names.push_back(name);
      ancestors.push_back(child);
      continue;
    }
    if (++links > kMaxLinks || child->content.starts_with('/')) return "";
    const auto target = split_tokens(child->content, "/");
    pending.insert(pending.end(), target.rbegin(), target.rend());
  }
  return format_list(names, "/");
}

const Tree* Tree::follow_links(std::string_view path) const {
  const std::string real = resolve_links(path);
  return real.empty() ? nullptr : find(real);
}

void Tree::visit_entries(const std::function<void(const std::string&, const Tree&)>& visit) const {
  std::string path;
  visit_children(*this, path, visit);
}

}  // namespace kfdsim
