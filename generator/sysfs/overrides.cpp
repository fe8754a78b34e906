#include "generator/sysfs/overrides.h"

#include <algorithm>
#include <climits>

#include "common/text.h"

namespace kfdsim {
namespace {

constexpr size_t kMaxPathDepth = 32;
constexpr size_t kMaxNameBytes = 255;

size_t count_parent_steps(std::string_view target) {
  return std::ranges::count(split_tokens(target, "/"), "..");
}

// A ".." after a name is relative to that name's link target, which may be the tree's root.
void check_link(const Value& file) {
  const std::string target = file.get_text(key::link);
  const auto names = split_tokens(target, "/");
  const bool has_parent_steps_first =
      std::ranges::is_partitioned(names, [](auto name) { return name == ".."; });
  if (target.starts_with('/') || !has_parent_steps_first || target.size() >= PATH_MAX) {
    throw_error_at(file.get_location(key::link),
                   "give a relative target with any '..' first, as sysfs does");
  }
}

void check_path(const Value& file, bool absolute) {
  const std::string path = file.get_text(key::path);
  const auto names = split_tokens(path, "/");
  const auto is_invalid_name = [](std::string_view name) {
    return name == "." || name == ".." || name.size() > kMaxNameBytes ||
           name.starts_with(".kfdsim");
  };
  const bool rooted =
      names.size() > 1 && (names[0] == "sys" || names[0] == "dev" || names[0] == "proc");
  if (names.empty() || names.size() > kMaxPathDepth ||
      std::ranges::any_of(names, is_invalid_name) || path.ends_with('/') ||
      (absolute ? !rooted : path.starts_with('/'))) {
    throw_error_at(
        file.get_location(key::path), "'{}' must be {}, without '..'", path,
        absolute ? "a path below /sys, /dev or /proc" : "relative to the card's PCI directory");
  }
}

}  // namespace

void check_overrides(std::span<const Value> files, bool absolute) {
  for (const Value& file : files) {
    check_path(file, absolute);
    const int kinds = int{file.has_key(key::content)} + int{file.has_key(key::content_hex)} +
                      int{file.has_key(key::link)} + int{file.is_enabled(key::absent)};
    if (kinds > 1) {
      throw_error_at(file.get_location(key::path),
                     "give only one of content, content_hex, link and absent");
    }
    if (!decode_hex(file.get_text(key::content_hex))) {
      throw_error_at(file.get_location(key::content_hex),
                     "give two hexadecimal digits a byte, with no spaces");
    }
    if (file.has_key(key::mode) && parse_number(file.get_text(key::mode), 8).value_or(~0U) > 0777) {
      throw_error_at(file.get_location(key::mode), "give permission bits in octal, such as 644");
    }
    check_link(file);
  }
}

std::string resolve_parent_links(const Tree& root, std::string_view path) {
  std::string parent = format_list(split_tokens(path, "/"), "/");
  std::string suffix;
  for (size_t slash = 0; (slash = parent.rfind('/')) != std::string::npos;) {
    suffix.insert(0, parent.substr(slash));
    parent.resize(slash);
    if (const std::string real = root.resolve_links(parent); !real.empty()) return real + suffix;
  }
  return parent + suffix;
}

bool sets_file_content(const fb::FileOverrideT& file) {
  // An override that has only a path makes the file empty.
  return !file.content.empty() || !file.content_hex.empty() ||
         (to_faults(file) == Faults() && file.mode.empty());
}

void apply_override(Tree& root, const std::string& base_directory, const fb::FileOverrideT& file) {
  const std::string path = resolve_parent_links(root, join_path(base_directory, file.path));
  if (file.absent) return root.remove_entry(path);
  if (!file.link.empty()) {
    if (count_parent_steps(file.link) >= split_tokens(path, "/").size())
      throw_error("{}: the link leaves the tree", file.path);
    root.add_link(path, file.link);
    return;
  }
  Tree* entry = root.find(path);
  const Faults faults = to_faults(file);
  if (entry == nullptr || sets_file_content(file)) {
    const uint16_t mode = entry != nullptr && entry->is_file() ? entry->mode : 0444;
    entry = &root.add_file(path, file.content + decode_hex(file.content_hex).value(), mode);
  }
  if (!file.mode.empty()) entry->mode = parse_number(file.mode, 8).value();
  for (const auto operation :
       {&Faults::stat, &Faults::access, &Faults::open, &Faults::read, &Faults::write}) {
    if (faults.*operation != 0) entry->faults.*operation = faults.*operation;
  }
}

}  // namespace kfdsim
