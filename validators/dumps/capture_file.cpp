// The text form of a capture, and the replacement of ids in one.

#include <algorithm>
#include <format>
#include <map>

#include "common/text.h"
#include "validators/dumps/capture.h"
#include "validators/dumps/dump.h"

namespace kfdsim {
namespace {

bool is_plain_text(std::string_view content) {
  return std::ranges::all_of(
             content, [](char c) { return c == '\n' || (c >= ' ' && c <= '~' && c != '\\'); }) &&
         (content.empty() || content.ends_with('\n'));
}

std::string replace_substrings(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = 0; (at = text.find(from)) != text.npos; text.remove_prefix(at + from.size())) {
    result.append(text.substr(0, at)).append(to);
  }
  return result.append(text);
}

// The kind letter, and what follows the path.
std::pair<char, std::string> encode_entry(const Tree& entry) {
  if (entry.is_directory()) return {entry.partial ? 'p' : 'd', ""};
  if (entry.kind == Tree::Kind::link) return {'l', entry.content};
  if (entry.kind == Tree::Kind::device) {
    return {'c', entry.content +
                     (entry.faults.open != 0 ? " " + get_errno_name(entry.faults.open) : "")};
  }
  if (entry.faults.open != 0) return {'o', get_errno_name(entry.faults.open)};
  if (entry.faults.read != 0) return {'e', get_errno_name(entry.faults.read)};
  if (entry.partial) return {'u', encode_hex(entry.content)};
  if (is_plain_text(entry.content)) return {'f', replace_substrings(entry.content, "\n", "\\n")};
  return {'x', encode_hex(entry.content)};
}

// Returns false if the line is malformed.
bool decode_entry(Tree& root, char kind, uint16_t mode, std::string_view path,
                  std::string_view rest) {
  const auto names = split_tokens(path, "/");
  if (names.empty() || names.size() > kMaxDumpDepth || std::ranges::count(names, "..") != 0)
    return false;
  if (kind == 'd' || kind == 'p') {
    Tree& directory = root.add_directory(path);
    directory.partial = kind == 'p';
    directory.mode = mode;
    return true;
  }
  if (kind == 'l') return !root.add_link(path, std::string(trim_whitespace(rest))).content.empty();
  Tree& file = root.add_file(path, "", mode);
  if (kind == 'f') {
    file.content = replace_substrings(rest.substr(0, rest.find_last_not_of(' ') + 1), "\\n", "\n");
    return file.content.empty() || file.content.ends_with('\n');
  }
  if (kind == 'x' || kind == 'u') {
    file.partial = kind == 'u';
    const auto bytes = decode_hex(trim_whitespace(rest));
    file.content = bytes.value_or("");
    return bytes.has_value();
  }
  const auto parts = split_tokens(rest);
  if (parts.empty()) return false;
  if (kind == 'c')
    file = {.kind = Tree::Kind::device, .mode = mode, .content = std::string(parts[0])};
  if (kind == 'c' && parts.size() == 1) return true;
  const auto error = parse_errno_name(parts.back());
  (kind == 'e' ? file.faults.read : file.faults.open) = error.value_or(0);
  return error && (kind == 'c' || kind == 'o' || kind == 'e');
}

class IdReplacer {
 public:
  void anonymize_entry(const std::string& name, Tree& entry) {
    for (auto& [child_name, child] : entry.children) anonymize_entry(child_name, child);
    const std::string old(trim_whitespace(entry.content));
    if (!entry.is_file() || old.empty()) return;
    if (name == "serial_number") entry.content = std::format("{}\n", get_placeholder_id(old));
    if (name == "unique_id") entry.content = std::format("{:016x}\n", get_replacement_id(old, 16));
    if (name == "xgmi_hive_id" || name == "xgmi_device_id")
      entry.content = std::format("{}\n", get_replacement_id(old, 10));
    if (name != "properties" || !entry.content.starts_with("cpu_cores_count")) return;
    for (const std::string key : {"\nhive_id ", "\nunique_id "}) {
      const size_t at = entry.content.find(key);
      if (at == std::string::npos) continue;
      const size_t start = at + key.size();
      const size_t length = entry.content.find('\n', start) - start;
      entry.content.replace(
          start, length,
          std::to_string(get_replacement_id(entry.content.substr(start, length), 10)));
    }
  }

 private:
  // A hive id that fits 16 bits is a PCI location that the driver derived, so it identifies no
  // hardware.
  uint64_t get_replacement_id(const std::string& digits, int base) {
    const auto id = parse_number(digits, base);
    return id && *id <= 0xffff ? *id : get_placeholder_id(id ? std::to_string(*id) : digits);
  }

  uint64_t get_placeholder_id(const std::string& id) {
    constexpr uint64_t kFirst = 1'000'001;
    return ids_.try_emplace(id, kFirst + ids_.size()).first->second;
  }

  std::map<std::string, uint64_t> ids_;
};

}  // namespace

void replace_ids(Tree& capture) { IdReplacer().anonymize_entry("", capture); }

std::string write_capture(const Tree& capture) {
  std::string text = std::format("{}{}\n", kCaptureMagic, kCaptureVersion);
  capture.visit_entries([&](const std::string& path, const Tree& entry) {
    // A partial directory is implied by the entries below it.
    if (entry.is_directory() && entry.partial && !entry.children.empty()) return;
    const auto [kind, rest] = encode_entry(entry);
    const bool has_mode = !entry.is_directory() && entry.kind != Tree::Kind::link;
    text += std::format("{} {:03o} {}{}{}\n", kind, has_mode ? entry.mode : 0, path,
                        rest.empty() ? "" : " ", rest);
  });
  return text + "end\n";
}

std::optional<Tree> read_capture(std::string_view text, const std::string& name) {
  std::optional<Tree> root;
  std::vector<std::string_view> complete;
  DumpSize size(name);
  int number = 0;
  for (const std::string_view raw : split_string(text, '\n')) {
    const Location where = {name, ++number};
    const std::string_view line = raw.substr(std::min(raw.find_first_not_of(" \t"), raw.size()));
    if (!root) {
      const auto version = parse_numeric_suffix(kCaptureMagic, trim_whitespace(line));
      if (version > kCaptureVersion) {
        throw_error_at(where, "capture format {} is newer than this kfdsim reads; upgrade it",
                       *version);
      }
      if (version) root = Tree{.partial = true};
      continue;
    }
    if (trim_whitespace(line) == "end") {
      for (const std::string_view path : complete) root->add_directory(path).partial = false;
      return root;
    }
    if (line.empty()) continue;
    // KIND MODE PATH REST
    constexpr size_t kPathColumn = 6;
    const auto mode = line.size() > kPathColumn ? parse_number(line.substr(2, 3), 8) : std::nullopt;
    const std::string_view tail = mode ? line.substr(kPathColumn) : "";
    const std::string_view path = tail.substr(0, tail.find(' '));
    size.add_path(*root, path);
    if (line[0] == 'l') size.add_link_target(tail.substr(path.size()));
    // Directories stay partial until the end, so that those implied below them do too.
    if (mode && line[0] == 'd') complete.push_back(path);
    if (!mode || !decode_entry(*root, line[0] == 'd' ? 'p' : line[0], *mode, path,
                               tail.substr(std::min(path.size() + 1, tail.size())))) {
      throw_error_at(where,
                     "invalid capture line; long lines may have been wrapped or truncated, so use "
                     "the original file");
    }
  }
  if (root) throw_error_at({name}, "the capture is truncated: its last line must be 'end'");
  return std::nullopt;
}

}  // namespace kfdsim
