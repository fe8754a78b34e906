// The provenance of a config value.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace kfdsim {

enum class OriginKind : uint8_t {
  program,  // set by code: read from a dump, or a typed edit
  file,     // a config file, a preset or a scenario
  setting,  // a key=value argument
  catalog,  // a default from a table in configs/ or from the schema
  rule,     // derived from other values
  assumed,  // missing from a dump, so the importer took the catalog's value
};

// `file`, `line` and `remark` are for messages. Behaviour depends on `kind` and has_same_source().
struct Origin {
  OriginKind kind = OriginKind::program;
  std::string file;  // or the quoted setting; empty if the value has no location
  int line = 0;
  // The rule that derived the value, or a comment on how it was read.
  std::string remark;

  // True unless the value is a default, derived or assumed.
  bool is_explicit() const {
    return kind == OriginKind::program || kind == OriginKind::file || kind == OriginKind::setting;
  }
  bool has_location() const { return !file.empty(); }
  // Whether both values come from one file, one setting or one dump.
  bool has_same_source(const Origin& other) const { return file == other.file; }
};

inline Origin make_file_origin(std::string file, int line = 0) {
  return {OriginKind::file, std::move(file), line};
}
inline Origin make_rule_origin(std::string_view rule) {
  return {.kind = OriginKind::rule, .remark = std::string(rule)};
}
inline Origin make_assumed_origin() { return {.kind = OriginKind::assumed, .remark = "assumed"}; }

}  // namespace kfdsim
