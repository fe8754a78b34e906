#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <format>
#include <sstream>
#include <utility>

#include "common/text.h"
#include "generator/config/scalar.h"
#include "generator/config/size_limit.h"
#include "generator/config/yaml.h"

namespace kfdsim {
namespace {

// Converts a JSON surrogate pair escape to YAML's single \U escape. `at` is the index of a
// backslash.
void join_surrogates(std::string& text, size_t at) {
  constexpr size_t kPairLength = 12;
  if (at + kPairLength > text.size() || text[at + 1] != 'u' || text.compare(at + 6, 2, "\\u") != 0)
    return;
  const uint64_t high = parse_number(text.substr(at + 2, 4), 16).value_or(0) - 0xd800;
  const uint64_t low = parse_number(text.substr(at + 8, 4), 16).value_or(0) - 0xdc00;
  if (high >= 0x400 || low >= 0x400) return;
  text.replace(at, kPairLength, std::format("\\U{:08x}", 0x10000 + (high << 10 | low)));
}

// flatc's JSON may hold C comments. Blanking them keeps the line numbers.
void convert_json_to_yaml(std::string& text) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i) {
        if (text[i] == '\\') join_surrogates(text, i++);
      }
    } else if (text.compare(i, 2, "//") == 0 || text.compare(i, 2, "/*") == 0) {
      const std::string_view closer = text[i + 1] == '/' ? "\n" : "*/";
      const size_t end = std::min(text.find(closer, i + 2), text.size()) + closer.size();
      for (; i < std::min(end, text.size()); ++i) text[i] = text[i] == '\n' ? '\n' : ' ';
      --i;
    }
  }
}

// yaml-cpp allocates hundreds of bytes for each token before values can be counted, so the tokens
// are bounded first.
void check_punctuation(std::string_view text, const std::string& file) {
  constexpr size_t kMaxPunctuationCount = 3 * kMaxConfigValues;
  const auto is_mark = [](char c) {
    return std::string_view("\n\r,:-?[]{}&*!'\"").find(c) != std::string_view::npos;
  };
  if (static_cast<size_t>(std::ranges::count_if(text, is_mark)) > kMaxPunctuationCount) {
    throw_error_at({file}, "more lines and punctuation marks than the limit of {}",
                   kMaxPunctuationCount);
  }
}

// Moves the leading spaces of `line` to `result`, replacing no-break spaces with plain ones.
void move_leading_spaces(std::string_view& line, std::string& result) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  while (line.starts_with(' ') || line.starts_with(kNoBreakSpace)) {
    line.remove_prefix(line[0] == ' ' ? 1 : kNoBreakSpace.size());
    result += ' ';
  }
}

// Removes what copying from a web page adds: code fences, and no-break spaces before a value.
std::string strip_paste_artifacts(std::string_view text, const std::string& file) {
  std::string result;
  const bool has_line_feeds = text.find('\n') != std::string_view::npos;
  for (std::string_view line : split_string(text, has_line_feeds ? '\n' : '\r')) {
    const auto move_punctuation = [&](size_t length) {
      result += line.substr(0, length);
      line.remove_prefix(length);
      move_leading_spaces(line, result);
    };
    move_leading_spaces(line, result);
    line = line.starts_with("```") ? "" : line.substr(0, line.find_last_not_of(" \t\r") + 1);
    if (line.starts_with('-')) move_punctuation(1);
    if (const size_t colon = line.find(':'); colon != std::string_view::npos)
      move_punctuation(colon + 1);
    result.append(line) += '\n';
  }
  const std::string_view start = trim_whitespace(result);
  if (start.starts_with('{') || start.starts_with("//") || start.starts_with("/*")) {
    convert_json_to_yaml(result);
  } else if (const size_t tab = result.find("\n\t"); tab != std::string::npos) {
    const auto line = std::count(result.data(), result.data() + tab, '\n') + 2;
    throw_error_at({file, static_cast<int>(line)}, "YAML is indented with spaces, not tabs");
  }
  return result;
}

// yaml-cpp loops forever on a ',' outside all brackets, emitting empty documents. This handler
// detects that the position did not advance.
class ProgressCheck : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos)
      throw YAML::ParserException(mark, "a stray ',' or other mark");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t,
                const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

 private:
  int last_start_ = -1;
};

void check_progress(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (ProgressCheck check; parser.HandleNextDocument(check);) {
  }
}

std::vector<YAML::Node> parse_documents(const std::string& text, Location where, bool has_lines) {
  try {
    check_progress(text);
    std::vector<YAML::Node> documents = YAML::LoadAll(text);
    std::erase_if(documents, [](const YAML::Node& node) { return node.IsNull(); });
    return documents;
  } catch (const YAML::DeepRecursion&) {
    throw_error_at(where, "nested deeper than the limit of {}", kMaxConfigDepth);
  } catch (const YAML::Exception& error) {
    if (has_lines) where.line = error.mark.line + 1;
    throw_error_at(where, "not valid YAML or JSON: {}; check indentation, brackets and quotes",
                   error.msg);
  }
}

// The dotted path of the shallowest table below `table` that has `key`.
std::optional<std::string> find_path_to_key(const Table& table, std::string_view key, int depth) {
  for (const Field& field : table.fields) {
    if (field.table == nullptr || depth == 0) continue;
    if (field.table->find_field(key) != nullptr && !field.list) return std::string(field.name);
    if (const auto rest = find_path_to_key(*field.table, key, depth - 1); rest && !field.list) {
      return std::format("{}.{}", field.name, *rest);
    }
  }
  return std::nullopt;
}

class YamlReader {
 public:
  YamlReader(Origin origin, bool has_lines) : origin_(std::move(origin)), has_lines_(has_lines) {}

  void read_table(const YAML::Node& node, Value& table, size_t depth) {
    if (node.IsNull()) return;
    if (!node.IsMap()) throw_error_at(table.get_location(), "expected 'key: value' lines here");
    if (depth > kMaxConfigDepth) {
      throw_error_at(table.get_location(), "nested deeper than the limit of {}", kMaxConfigDepth);
    }
    for (const auto& entry : node) {
      const std::string key(trim_whitespace(entry.first.Scalar()));
      const Origin origin = get_node_origin(entry.first);
      const Location where = {origin.file, origin.line, key};
      // Editors find a JSON file's schema by this key.
      if (key == "$schema" && depth == 0) continue;
      const Field* field = table.table->find_field(key);
      if (field == nullptr) throw_unknown_key(*table.table, where);
      if (const Value* earlier = table.find_member(field->key)) {
        throw_error_at(where, "already given on line {}; keep one", earlier->origin.line);
      }
      table.put_member(read_member(entry.second, *field, origin, depth + 1));
    }
  }

  Value read_member(const YAML::Node& node, const Field& field, const Origin& origin,
                    size_t depth) {
    if (!field.list) return read_element(node, field, origin, depth);
    Value list = Value::make_member(field, origin);
    size_.add_counts(1, 0, list);
    if (!node.IsSequence() && !node.IsNull()) {
      throw_error_at(list.get_location(), "expected a list: [a, b], or lines that start with '- '");
    }
    for (const YAML::Node& item : node) {
      list.items.push_back(read_element(item, field, get_node_origin(item), depth));
    }
    return list;
  }

  Value read_element(const YAML::Node& node, const Field& field, const Origin& origin,
                     size_t depth) {
    Value value = Value::make_element(field, origin);
    size_.add_counts(1, node.IsScalar() ? node.Scalar().size() : 0, value);
    if (field.table != nullptr) {
      read_table(node, value, depth);
      return value;
    }
    if (node.IsNull())
      throw_error_at(value.get_location(), "has no value; give one or remove the line");
    if (!node.IsScalar())
      throw_error_at(value.get_location(), "expected one value, not a list or table");
    return parse_scalar(field, node.Scalar(), origin);
  }

  Origin get_node_origin(const YAML::Node& node) const {
    return {origin_.kind, origin_.file, has_lines_ ? node.Mark().line + 1 : 0};
  }

 private:
  Origin origin_;
  bool has_lines_;
  ConfigSize size_;
};

}  // namespace

void throw_unknown_key(const Table& table, const Location& where) {
  // KFD property names whose config key has a different name.
  static constexpr std::pair<std::string_view, AnyKey> kKfdNames[] = {
      {"array_count", key::num_shader_engines},
      {"simd_arrays_per_engine", key::num_shader_arrays_per_engine},
      {"cu_per_simd_array", key::num_cu_per_sh},
      {"size_in_bytes", key::local_mem_size}};
  for (const auto& [kfd_name, key] : kKfdNames) {
    if (where.key == kfd_name && table.find_field(key.get_name()) != nullptr) {
      throw_error_at(where, "unknown key; a config calls it {}", key.get_name());
    }
  }
  if (const auto path = find_path_to_key(get_config_table(), where.key, 3)) {
    throw_error_at(where, "this key belongs under {}; check its indentation", *path);
  }
  if (get_config_table().find_field(where.key) != nullptr) {
    throw_error_at(where, "this key belongs at the top level; check its indentation");
  }
  const std::string hint = format_suggestion(where.key, table.get_field_names());
  throw_error_at(where, "unknown key{}", hint.empty() ? "; 'kfdsim schema' lists the keys" : hint);
}

Value read_yaml_config(std::string_view text, const std::string& file) {
  check_punctuation(text, file);
  const auto documents = parse_documents(strip_paste_artifacts(text, file), {file}, true);
  if (documents.empty()) throw_error_at({file}, "the file is empty; start with 'extends: mi300x'");
  YamlReader reader(make_file_origin(file), true);
  if (documents.size() > 1) {
    throw_error_at({file, reader.get_node_origin(documents[1]).line},
                   "a second document starts; keep one");
  }
  Value config = Value::make_table(get_config_table());
  config.origin = reader.get_node_origin(documents[0]);
  reader.read_table(documents[0], config, 0);
  return config;
}

Value read_yaml_value(const Field& field, bool as_element, std::string_view text,
                      const Origin& origin) {
  const bool list = field.list && !as_element;
  if (!list && field.table == nullptr) return parse_scalar(field, text, origin);
  std::string source(text);
  if (list && !trim_whitespace(text).starts_with('[')) source = "[" + source + "]";
  const auto documents = parse_documents(source, {origin.file, 0, std::string(field.name)}, false);
  const YAML::Node node = documents.empty() ? YAML::Node() : documents[0];
  YamlReader reader(origin, false);
  return list ? reader.read_member(node, field, origin, 1)
              : reader.read_element(node, field, origin, 1);
}

}  // namespace kfdsim
