#include "validators/read_dump.h"

#include <filesystem>
#include <format>

#include "common/text.h"
#include "generator/config/schema.h"
#include "validators/dumps/capture.h"
#include "validators/dumps/tools/agent_report.h"
#include "validators/dumps/view.h"

namespace kfdsim {
namespace {

// A config's first significant line starts with a top-level key or a block comment.
bool starts_with_config_key(std::string_view text) {
  for (const std::string_view raw : split_tokens(text, "\n")) {
    const std::string_view line = trim_whitespace(raw);
    const size_t start = line.find_first_not_of("{\" \t");
    if (start == line.npos || line.starts_with('#') || line.starts_with("//") || line == "---")
      continue;
    if (line.starts_with("/*")) return true;
    const std::string_view key = line.substr(start, line.find_first_of("\": \t", start) - start);
    return trim_whitespace(line.substr(start + key.size())).find(':') <= 1 &&
           get_config_table().find_field(key) != nullptr;
  }
  return true;
}

// Reads tools' output and sysfs files, in any combination.
std::optional<Dump> read_pasted_text(CleanText clean, const std::string& name) {
  if (starts_with_config_key(clean.text)) return std::nullopt;
  const bool is_json =
      trim_whitespace(clean.text).starts_with('{') || trim_whitespace(clean.text).starts_with("//");
  LabeledText text(sort_amd_smi_json(std::move(clean)), name);
  std::vector<Listing> listings = read_tool_listings(text);
  // The config reader explains a misspelled first key.
  if (is_json && listings.empty()) return std::nullopt;
  const CleanText& rest = text.get_remaining_text();
  std::optional<Dump> dump = read_agent_csv(rest, name);
  if (!dump) dump = read_paste(rest, name);
  if (!listings.empty()) {
    // Words in a tool's output can resemble the keys of a cache or a link.
    const MachineView view(dump->tree);
    if (view.list_gpus().empty() && view.cards.empty()) dump = Dump{name};
    add_reports(*dump, std::move(listings));
  }
  if (!rest.truncation_note.empty())
    dump->notes.push_back(std::format("{}: {}", name, rest.truncation_note));
  return dump;
}

std::optional<Dump> read_text(const std::string& bytes, const std::string& name) {
  std::string text = decode_text(bytes);
  if (text.find('\0') != std::string::npos) return std::nullopt;
  check_lines(text, name);
  text = strip_terminal_formatting(text);
  // A capture's own escapes look like markup.
  if (text.contains(kCaptureMagic)) {
    if (auto tree = read_capture(strip_line_prefixes(text), name))
      return Dump{.tree = std::move(*tree)};
  }
  return read_pasted_text(clean_pasted_text(text), name);
}

bool is_empty(const Dump& dump) { return dump.tree.children.empty(); }

// An archive may hold one pasted or captured file instead of a tree.
std::optional<Dump> read_text_member(const Tree& files, const std::string& name) {
  std::optional<Dump> best;
  files.visit_entries([&](const std::string& path, const Tree& entry) {
    if (best || !entry.is_file()) return;
    best = read_text(entry.content, name + ":" + path);
    if (best && is_empty(*best)) best.reset();
  });
  return best;
}

}  // namespace

std::optional<Dump> read_dump(const std::string& path, const std::string& bytes) {
  std::optional<Dump> dump;
  if (auto files = read_archive(bytes, path)) {
    dump = locate_machine(*files, "");
    if (is_empty(*dump)) dump = read_text_member(*files, path);
    if (!dump) throw_error_at({path}, "the archive holds no KFD topology, DRM card or capture");
  } else {
    // The extension identifies a config even if its first line has an error.
    const std::string extension = to_lower(std::filesystem::path(path).extension().string());
    if (extension == ".yaml" || extension == ".yml") return std::nullopt;
    dump = read_text(bytes, path);
    if (extension == ".json" && (!dump || dump->hints.empty())) return std::nullopt;
    if (trim_whitespace(bytes).empty())
      throw_error_at({path}, "it is empty; did the command that wrote it fail?");
    if (dump && is_empty(*dump)) {
      throw_error_at({path},
                     "neither a config nor a dump. Missing: a KFD property such as 'simd_count "
                     "1216', a GPU's target or device id from rocminfo, amd-smi, rocm-smi, clinfo "
                     "or rocprofv3, or a top-level key such as 'extends:'");
    }
  }
  if (dump) dump->name = path;
  return dump;
}

}  // namespace kfdsim
