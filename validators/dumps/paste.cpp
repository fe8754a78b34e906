// Reads pasted text: the output of cat, grep -r, head and tail, with prompts or columns.

#include <algorithm>
#include <format>
#include <set>

#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "generator/sysfs/kfd_keys.h"
#include "validators/dumps/dump.h"
#include "validators/dumps/view.h"

namespace kfdsim {
namespace {

using enum PropertyFile;

constexpr std::string_view kSeparators = " \t;:=|\"'`*";
constexpr std::pair<std::string_view, PropertyFile> kLists[] = {
    {"mem_banks", bank}, {"caches", cache}, {"io_links", link}, {"p2p_links", link}};

// The node and file that a path in the text selects for the following lines.
struct PathContext {
  std::optional<uint32_t> node;
  std::string list;
  std::optional<uint32_t> index;
  // A file that is kept line by line, relative to the root or to the node.
  std::string verbatim;
  bool in_node = true;
};

std::optional<PathContext> parse_path(std::string_view path) {
  const auto names = split_tokens(path, "/");
  if (names.empty() || names.size() > kMaxDumpDepth || std::ranges::count(names, "..") != 0)
    return std::nullopt;
  PathContext context;
  for (size_t i = 0; i + 2 < names.size(); ++i) {
    if (!parse_numeric_suffix("card", names[i]) || names[i + 1] != "device") continue;
    return PathContext{
        .verbatim = std::format("sys/class/drm/{}", format_list(std::span(names).subspan(i), "/")),
        .in_node = false};
  }
  const std::string_view file = names.back();
  if (file == "generation_id")
    return PathContext{.verbatim = std::format("{}/{}", kTopologyPath, file), .in_node = false};
  size_t node_end = names.size() - 1;
  for (size_t i = 0; i + 1 < names.size(); ++i) {
    if (std::ranges::find(kLists, names[i], &std::pair<std::string_view, PropertyFile>::first) ==
        std::end(kLists))
      continue;
    context.list = names[i];
    context.index = parse_numeric_suffix("", names[i + 1]);
    node_end = i;
  }
  if (names.size() > 1 && names[names.size() - 2] == "nodes") node_end = names.size();
  if (node_end > 0) context.node = parse_numeric_suffix("", names[node_end - 1]);
  if (context.node && (file == "gpu_id" || file == "name")) context.verbatim = file;
  if (file == "used_memory" && context.index)
    context.verbatim = std::format("{}/{}/{}", context.list, *context.index, file);
  const bool known = file.ends_with("properties") || !context.list.empty() ||
                     !context.verbatim.empty() || (context.node && node_end == names.size());
  return known ? std::optional(context) : std::nullopt;
}

// Tracks the current node and file of one column of the text.
class Cursor {
 public:
  explicit Cursor(Dump& dump) : dump_(&dump) {}

  void move_to_path(const PathContext& context) {
    const bool same_file = context.node && context.node == node_ && context.list == list_ &&
                           context.index == explicit_index_;
    if (same_file) {
      is_revisiting_ = true;
      return;
    }
    if (context.node || context.list.empty()) node_ = context.node;
    if (context.node) ensure_node_directory(*dump_, *context.node);
    list_ = context.list;
    index_ = explicit_index_ = context.index;
    is_revisiting_ = context.node && (list_.empty() || index_) &&
                     ensure_directory().find(get_file_path()) != nullptr;
  }

  void start_node() { move_to_path({}); }

  Tree& ensure_directory() {
    if (!node_) {
      const auto nodes =
          list_numbered_children(dump_->tree.find(std::format("{}/nodes", kTopologyPath)));
      node_ = nodes.empty() ? 0 : nodes.rbegin()->first + 1;
      dump_->numbered = false;
    }
    return ensure_node_directory(*dump_, *node_);
  }

  void add_key_value(std::string_view key, std::string_view value) {
    if (find_key(system, key) != nullptr) {
      return add_property(dump_->tree.add_directory(kTopologyPath), "system_properties", key,
                          value);
    }
    if (find_key(node, key) != nullptr) {
      list_.clear();
    } else if (list_.empty() || find_key(get_file_kind(), key) == nullptr ||
               (is_repeated_key(key, value) && key == "type")) {
      const auto holds = [&](const auto& list) { return find_key(list.second, key) != nullptr; };
      // `type` is the first key of a link, but one of the last of a cache.
      const std::string_view list =
          key == "type" ? "io_links" : std::ranges::find_if(kLists, holds)->first;
      if (list_ != "p2p_links" || list != "io_links") list_ = list;
      index_.reset();
    }
    if (is_repeated_key(key, value)) (list_.empty() ? node_ : index_).reset();
    if (!get_current_properties().find_text(key))
      add_property(ensure_directory(), get_file_path(), key, value);
  }

  std::string get_file_path() {
    if (list_.empty()) return "properties";
    if (!index_) {
      const Tree* list = ensure_directory().find(list_);
      const uint32_t count = list != nullptr ? list->children.size() : 0;
      index_ = std::max(count, explicit_index_ ? *explicit_index_ + 1 : 0);
      while (list != nullptr && list->find(std::to_string(*index_)) != nullptr) ++*index_;
    }
    return std::format("{}/{}/properties", list_, *index_);
  }

 private:
  PropertyFile get_file_kind() const {
    return std::ranges::find(kLists, list_, &std::pair<std::string_view, PropertyFile>::first)
        ->second;
  }

  Properties get_current_properties() {
    return Properties(ensure_directory().find(get_file_path()));
  }

  // A repeated key starts the next file, unless the same line was merely printed twice.
  bool is_repeated_key(std::string_view key, std::string_view value) {
    const Properties file = get_current_properties();
    const auto earlier = file.find_text(key);
    return earlier && (*earlier != value || (file.lines[0].first == key && !is_revisiting_));
  }

  Dump* dump_;
  std::optional<uint32_t> node_;
  std::string list_;
  std::optional<uint32_t> index_;
  std::optional<uint32_t> explicit_index_;
  // Whether the text has named the current file before.
  bool is_revisiting_ = false;
};

bool is_key(std::string_view token) {
  static const std::set<std::string, std::less<>> keys = [] {
    const std::vector<std::string> names = list_kfd_key_names();
    return std::set<std::string, std::less<>>(names.begin(), names.end());
  }();
  return keys.contains(token);
}

// Keys such as `size` and `level` are also the last word of other tools' labels.
bool is_word_of_phrase(std::string_view previous, std::string_view token) {
  return !token.contains('_') && previous.end() + 1 == token.begin() && *previous.end() == ' ' &&
         std::ranges::all_of(previous, [](unsigned char c) { return std::isalpha(c) != 0; });
}

class PasteReader {
 public:
  explicit PasteReader(const std::string& name) : dump_{name}, size_(name, kMaxPasteEntries) {}

  Dump read_lines(const CleanText& text) && {
    for (const auto& [line, number] :
         std::views::zip(split_string(text.text, '\n'), text.line_numbers)) {
      line_number_ = number;
      read_line(line);
    }
    return std::move(dump_);
  }

 private:
  Cursor& get_column(size_t index) {
    size_.add_counts(1, 0);
    while (columns_.size() <= index) columns_.emplace_back(dump_);
    return columns_[index];
  }

  void read_line(std::string_view line) {
    for (const std::string_view token : split_tokens(line, " \t:'\"`<>|")) {
      if (token.find('/') == std::string_view::npos && token != "properties") continue;
      const auto context = parse_path(token);
      if (!context) continue;
      const std::string_view rest = line.substr(token.data() + token.size() - line.data());
      const bool has_content = rest.starts_with(':');
      if (context->in_node) get_column(0).move_to_path(*context);
      verbatim_ = nullptr;
      if (!context->verbatim.empty()) open_verbatim_file(*context, has_content);
      if (const int error = has_content ? find_errno_in_message(rest) : 0) {
        (verbatim_ != nullptr
             ? *verbatim_
             : get_column(0).ensure_directory().add_file(get_column(0).get_file_path(), "", 0))
            .faults.read = error;
        verbatim_ = nullptr;
      } else if (has_content) {
        read_content(rest.substr(1));
        verbatim_ = nullptr;
      }
      return;
    }
    if (!trim_whitespace(line).empty() || (verbatim_ != nullptr && verbatim_->content.empty()))
      read_content(line);
  }

  void open_verbatim_file(const PathContext& context, bool continues) {
    Tree& base = context.in_node ? get_column(0).ensure_directory() : dump_.tree;
    size_.add_path(base, context.verbatim);
    verbatim_ = base.find(context.verbatim);
    // grep prints a file's lines consecutively, so a later match is a repetition.
    one_line_ = !context.verbatim.starts_with("sys/class/drm");
    if (verbatim_ == nullptr || !verbatim_->is_file() || !continues || one_line_ ||
        verbatim_ != last_verbatim_)
      verbatim_ = &base.add_file(context.verbatim, "", 0);
    last_verbatim_ = verbatim_;
  }

  void read_content(std::string_view line) {
    if (verbatim_ != nullptr && !trim_whitespace(line).starts_with('$')) {
      verbatim_->content.append(one_line_ ? trim_whitespace(line) : line).append("\n");
      if (one_line_) verbatim_ = nullptr;
      return;
    }
    verbatim_ = nullptr;
    const auto tokens = split_tokens(line, kSeparators);
    if (tokens.size() == 2) record_unknown_key(tokens[0], tokens[1]);
    std::map<std::string_view, size_t> column_counts;
    for (size_t i = 0; i + 1 < tokens.size(); ++i) {
      if (tokens[i] == "gpup") read_rvs_prefix(std::span(tokens).subspan(i + 1));
      if (tokens[i] == kSiblingMapKey.name) get_column(0).add_key_value(tokens[i], tokens[i + 1]);
      if (!is_key(tokens[i]) || (i > 0 && is_word_of_phrase(tokens[i - 1], tokens[i]))) continue;
      // Several values, or the same key again, on one line are several nodes side by side.
      std::optional<uint64_t> previous;
      for (size_t at = i + 1; at < tokens.size(); ++at) {
        const auto value = parse_property_value(tokens[i], tokens[at]);
        if (!value || (value == previous && tokens[at].starts_with("0x"))) break;
        get_column(column_counts[tokens[i]]++).add_key_value(tokens[i], std::to_string(*value));
        previous = value;
        last_property_line_ = line_number_;
      }
    }
  }

  // Only a line that directly follows a property is taken for one.
  void record_unknown_key(std::string_view key, std::string_view value) {
    if (last_property_line_ == 0 || line_number_ != last_property_line_ + 1 || is_key(key) ||
        key == kSiblingMapKey.name || !key.contains('_') || !parse_number(value))
      return;
    last_property_line_ = line_number_;
    if (unknown_keys_.insert(key).second) {
      dump_.notes.push_back(std::format("{}: ignored the unknown key '{}'",
                                        format_location({dump_.name, line_number_}), key));
    }
  }

  std::optional<uint64_t> parse_property_value(std::string_view key, std::string_view token) const {
    if (token.ends_with(',')) token.remove_suffix(1);
    const auto number = parse_number(token);
    const bool grouped = std::isdigit(token.empty() ? 0 : token[0]) != 0 &&
                         token.find_first_not_of("0123456789,.eE+") == std::string_view::npos;
    if (!number && grouped) {
      throw_error_at({dump_.name, line_number_, std::string(key)},
                     "'{}' is not an integer as the driver prints it; "
                     "paste the file without reformatting",
                     token);
    }
    return number;
  }

  // The validation suite prints "gpup GPU_ID key value", with a link's index after the id.
  void read_rvs_prefix(std::span<const std::string_view> tokens) {
    if (!parse_number(tokens[0])) return;
    if (tokens[0] != rvs_gpu_id_) {
      rvs_gpu_id_ = tokens[0];
      get_column(0).start_node();
      get_column(0).ensure_directory().add_file("gpu_id", rvs_gpu_id_ + "\n", 0);
    }
    const auto index = tokens.size() > 1 ? parse_numeric_suffix("", tokens[1]) : std::nullopt;
    if (index) get_column(0).move_to_path({.list = "io_links", .index = index});
  }

  Dump dump_;
  DumpSize size_;
  std::vector<Cursor> columns_;
  Tree* verbatim_ = nullptr;
  const Tree* last_verbatim_ = nullptr;
  bool one_line_ = true;
  std::string rvs_gpu_id_;
  int line_number_ = 0;
  int last_property_line_ = 0;
  std::set<std::string_view> unknown_keys_;
};

// Marks a file as complete if it has every key that all driver versions print, and sorts its lines
// into the driver's order.
template <typename Keys>
void mark_if_complete(Tree& file, const Keys& keys, bool on_cpu) {
  static const Value oldest = load_driver_profile(list_driver_profiles()[0], {});
  const Properties properties(&file);
  const auto is_optional = [&](const KeyInfo& key) {
    return (on_cpu && key.on_cpu == OnCpu::nothing) ||
           std::ranges::count(oldest.get_list(key::absent_keys), key.name, &Value::text) != 0;
  };
  file.partial = !std::ranges::all_of(
      keys, [&](const KeyInfo& key) { return is_optional(key) || properties.find_text(key.name); });
  auto lines = properties.lines;
  const auto rank = [&](const auto& line) {
    return std::ranges::find(keys, line.first, &KeyInfo::name) - keys.begin();
  };
  // Drivers differ in where they print unique_id, and columns scramble only whole runs of lines.
  const auto in_order = [&](const auto& line) { return line.first != "unique_id"; };
  auto others = lines;
  std::erase_if(others, std::not_fn(in_order));
  if (std::ranges::is_sorted(others, {}, rank)) return;
  std::ranges::stable_sort(lines, {}, rank);
  std::string text;
  for (const auto& [key, value] : lines) text += std::format("{} {}\n", key, value);
  file.content = text;
}

void mark_complete_files(Tree& topology) {
  if (Tree* file = topology.find("system_properties"))
    mark_if_complete(*file, get_system_keys(), false);
  Tree* nodes = topology.find("nodes");
  if (nodes == nullptr) return;
  for (auto& [id, directory] : nodes->children) {
    if (Tree* file = directory.find("properties")) {
      mark_if_complete(*file, get_node_keys(), Properties(file).find_number("simd_count") == 0);
    }
    for (const auto& [list, kind] : kLists) {
      if (directory.find(list) == nullptr) continue;
      for (auto& [index, entry] : directory.find(list)->children) {
        Tree* file = entry.find("properties");
        if (file != nullptr && kind == bank) mark_if_complete(*file, get_bank_keys(), false);
        if (file != nullptr && kind == cache) mark_if_complete(*file, get_cache_keys(), false);
        if (file != nullptr && kind == link) mark_if_complete(*file, get_link_keys(), false);
      }
    }
  }
}

// Whether `later` has an identifier, and only lines that `earlier` has too.
bool is_repeated_node(const NodeView& earlier, const NodeView& later) {
  const Properties& own = later.properties;
  const bool has_identifier = later.is_cpu()
                                  ? own.find_text("cpu_core_id_base").has_value()
                                  : own["simd_id_base"] != 0 || own["drm_render_minor"] != 0 ||
                                        read_number(later.directory->find("gpu_id")) > 0;
  return has_identifier &&
         read_number(later.directory->find("gpu_id")) ==
             read_number(earlier.directory->find("gpu_id")) &&
         std::ranges::all_of(own.lines, [&](const auto& line) {
           return earlier.properties.find_text(line.first) == line.second;
         });
}

// Without paths, a repeated paste is read as more nodes.
void remove_repeated_nodes(Dump& dump) {
  const MachineView view(dump.tree);
  std::vector<uint32_t> repeated;
  for (auto later = view.nodes.begin(); later != view.nodes.end(); ++later) {
    if (std::any_of(view.nodes.begin(), later,
                    [&](const NodeView& earlier) { return is_repeated_node(earlier, *later); }))
      repeated.push_back(later->id);
  }
  for (const uint32_t id : repeated)
    dump.tree.remove_entry(std::format("{}/nodes/{}", kTopologyPath, id));
}

}  // namespace

Dump read_paste(const CleanText& text, const std::string& name) {
  Dump dump = PasteReader(name).read_lines(text);
  if (!dump.numbered) remove_repeated_nodes(dump);
  if (Tree* topology = dump.tree.find(kTopologyPath)) mark_complete_files(*topology);
  return dump;
}

}  // namespace kfdsim
