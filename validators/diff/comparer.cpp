#include "validators/diff/comparer.h"

#include <format>

#include "common/text.h"
#include "generator/machine/capability.h"
#include "validators/diff/classification.h"

namespace kfdsim {
namespace {

// The category of a capability word is the most severe category of its differing bit fields.
void decode_bits(Difference& difference, uint64_t a, uint64_t b) {
  std::vector<std::string> parts;
  uint64_t unnamed = a ^ b;
  difference.category = DiffCategory::driver;
  for (const BitField& field : get_bit_fields(difference.key)) {
    unnamed &= ~field.get_mask();
    if (field.extract_bits(a) == field.extract_bits(b)) continue;
    parts.push_back(
        std::format("{} {} vs {}", field.name, field.extract_bits(a), field.extract_bits(b)));
    difference.category = std::min(difference.category, field.category);
  }
  if (unnamed != 0) parts.push_back(std::format("unnamed bits {:#x}", unnamed));
  difference.detail = format_list(parts, ", ");
}

std::string describe_entry(const Tree& entry) {
  constexpr size_t kMaxShownBytes = 200;
  if (entry.is_directory()) return "a directory";
  if (entry.kind == Tree::Kind::link) return "-> " + entry.content;
  if (const int error = entry.faults.open != 0 ? entry.faults.open : entry.faults.read)
    return get_errno_name(error);
  if (entry.content.find('\0') != std::string::npos)
    return std::format("{} bytes", entry.content.size());
  std::string text(read_file_text(&entry).value_or(entry.content).substr(0, kMaxShownBytes));
  std::ranges::replace(text, '\n', '|');
  return text.empty() ? "empty" : text;
}

}  // namespace

bool Comparer::are_readable(const std::string& path, const Tree& a, const Tree& b,
                            DiffCategory category) {
  if (a.kind != b.kind || a.faults.open != b.faults.open || a.faults.read != b.faults.read) {
    // A directory copied with cp -L has its links' contents.
    const bool followed = a.is_directory() != b.is_directory() && (a.partial || b.partial);
    if (!followed)
      add_difference({path, "", describe_entry(a), describe_entry(b),
                      a.kind != b.kind ? category : DiffCategory::host});
    return false;
  }
  if (a.is_file() && a.mode != 0 && b.mode != 0 && a.mode != b.mode) {
    add_difference({path, "mode", std::format("{:o}", a.mode), std::format("{:o}", b.mode),
                    DiffCategory::driver});
  }
  const auto is_unread = [](const Tree& file) { return file.partial && file.content.empty(); };
  return a.faults.open == 0 && a.faults.read == 0 && !is_unread(a) && !is_unread(b);
}

void Comparer::compare_properties(const std::string& path, const Tree* a, const Tree* b,
                                  PropertyFile kind, const Adjust& adjust) {
  if (a == nullptr || b == nullptr || !are_readable(path, *a, *b, DiffCategory::host)) return;
  ++result_.files;
  if (a->content == b->content) {
    result_.values += std::ranges::count(a->content, '\n');
    return;
  }
  const Properties left(a);
  const Properties right(b);
  const size_t before = result_.differences.size();
  const auto report = [&](std::string_view key, std::optional<std::string_view> in_a,
                          std::optional<std::string_view> in_b) {
    const KeyInfo* info = find_key(kind, key);
    Difference difference = {
        path,
        std::string(key),
        {},
        {},
        info != nullptr && in_a && in_b ? info->category : DiffCategory::driver};
    if (in_a) difference.a = describe_value(kind, key, *in_a);
    if (in_b) difference.b = describe_value(kind, key, *in_b);
    if (in_a && in_b && !get_bit_fields(key).empty())
      decode_bits(difference, left[key], right[key]);
    if (adjust && in_a && in_b) adjust(difference);
    add_difference(std::move(difference));
  };
  for (const auto& [key, value] : left.lines) {
    const auto other = right.find_text(key);
    if (!other && !right.is_complete()) continue;
    ++result_.values;
    if (other != value) report(key, value, other);
  }
  for (const auto& [key, value] : right.lines) {
    if (!left.find_text(key) && left.is_complete()) report(key, std::nullopt, value);
  }
  if (result_.differences.size() == before && left.is_complete() && right.is_complete()) {
    add_difference({path, "", "one layout", "another", DiffCategory::driver,
                    "the same values, in another order or spacing"});
  }
}

void Comparer::compare_entry(const std::string& path, const Tree* a, const Tree* b,
                             DiffCategory category) {
  if (a == nullptr || b == nullptr || !are_readable(path, *a, *b, category)) return;
  ++result_.files;
  ++result_.values;
  // A partial file is the start of the real one.
  const size_t length =
      a->partial || b->partial ? std::min(a->content.size(), b->content.size()) : std::string::npos;
  if (a->content.compare(0, length, b->content, 0, length) == 0) return;
  Difference difference = {path, "", describe_entry(*a), describe_entry(*b), category};
  if (difference.a == difference.b) {
    const auto at = std::ranges::mismatch(a->content, b->content).in1 - a->content.begin();
    difference.detail = std::format("first at byte {}", at);
  }
  add_difference(std::move(difference));
}

void Comparer::compare_directory(const std::string& path, const Tree& a, const Tree& b,
                                 const PathClassifier& classify_path, const std::string& prefix) {
  const auto only_in = [&](const std::string& name, const Tree& child, const Tree& lacking,
                           bool in_a) {
    // Archives and git drop empty directories.
    if (lacking.partial || skipped_.contains(&child) ||
        (child.is_directory() && child.children.empty()))
      return;
    const DiffCategory category = classify_path(prefix + name);
    Difference difference = {path + prefix + name,
                             "",
                             {},
                             {},
                             category == DiffCategory::identity || category == DiffCategory::host
                                 ? category
                                 : DiffCategory::driver};
    (in_a ? difference.a : difference.b) = describe_entry(child);
    add_difference(std::move(difference));
  };
  for (const auto& [name, child] : a.children) {
    const Tree* counterpart = b.find(name);
    if (counterpart == nullptr) {
      only_in(name, child, b, true);
    } else if (skipped_.contains(&child) || skipped_.contains(counterpart)) {
      continue;
    } else if (child.is_directory() && counterpart->is_directory()) {
      compare_directory(path, child, *counterpart, classify_path, prefix + name + "/");
    } else if (child.content == counterpart->content && child.faults == counterpart->faults &&
               child.mode == counterpart->mode) {
      compare_entry("", &child, counterpart, DiffCategory::host);
    } else {
      const std::string relative = prefix + name;
      compare_entry(path + relative, &child, counterpart, classify_path(relative));
    }
  }
  for (const auto& [name, child] : b.children) {
    if (a.find(name) == nullptr) only_in(name, child, a, false);
  }
}

}  // namespace kfdsim
