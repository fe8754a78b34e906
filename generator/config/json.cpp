#include "generator/config/json.h"

#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "generator/config/binary.h"
#include "generator/config/scalar.h"

namespace kfdsim {
namespace {

std::string get_value_pattern(Field::Notation notation) {
  std::string number = "[0-9]+|0[xX][0-9a-fA-F]+";
  const std::string dotted = R"(|[0-9]+\.[0-9]+\.[0-9]+)";
  switch (notation) {
    case Field::Notation::bytes: return number + "|[0-9.]+ ?[KMGT](iB?)?";
    case Field::Notation::dotted: return number + dotted;
    case Field::Notation::gfx: return number + dotted + "|[gG][fF][xX][0-9a-fA-F]{3,4}(:.*)?";
    case Field::Notation::error: return number + "|E[A-Z0-9]+";
    default: return number;
  }
}

void define_table(const Table& table, Json& definitions);

Json build_element_schema(const Field& field, Json& definitions) {
  switch (field.type) {
    case Field::Type::boolean: return {{"type", "boolean"}};
    // YAML reads an unquoted 6.12 or 644 as a number.
    case Field::Type::text: return {{"type", {"string", "number"}}};
    case Field::Type::table:
      define_table(*field.table, definitions);
      return {{"$ref", "#/definitions/" + std::string(field.table->name)}};
    case Field::Type::integer:
      return {{"type", {"integer", "string"}},
              {"minimum", field.min},
              {"maximum", field.max},
              {"pattern", "^(" + get_value_pattern(field.notation) + ")$"}};
    case Field::Type::enumeration: break;
  }
  Json names = Json::array();
  for (const auto& [name, value] : field.enumerators) names.push_back(name);
  return {{"enum", names}};
}

void define_table(const Table& table, Json& definitions) {
  const std::string name(table.name);
  if (definitions.contains(name)) return;
  // Define the entry first, because a table may contain itself.
  definitions[name] = {{"type", "object"}, {"additionalProperties", false}};
  Json properties;
  for (const Field& field : table.fields) {
    Json schema = build_element_schema(field, definitions);
    if (field.list) schema = {{"type", "array"}, {"items", schema}};
    if (!field.doc.empty()) schema["description"] = field.doc;
    properties[std::string(field.name)] = schema;
  }
  definitions[name]["properties"] = properties;
}

}  // namespace

Json to_json(const Value& value) {
  if (value.is_list || value.table != nullptr) {
    Json json = value.is_list ? Json::array() : Json::object();
    for (const Value& item : value.items) {
      (value.is_list ? json.emplace_back() : json[std::string(item.field->name)]) = to_json(item);
    }
    return json;
  }
  if (value.field->type == Field::Type::boolean) return value.number != 0;
  if (value.field->type != Field::Type::integer) return format_scalar(value);
  return value.field->is_signed ? Json(static_cast<int64_t>(value.number)) : Json(value.number);
}

Json build_json_schema() {
  Json definitions = Json::object();
  define_table(get_config_table(), definitions);
  Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"},
                 {"title", "kfdsim config"}};
  schema.update(definitions[std::string(get_config_table().name)]);
  schema["properties"]["$schema"] = {{"type", "string"}};
  definitions.erase(std::string(get_config_table().name));
  schema["definitions"] = definitions;
  return schema;
}

void save_config(const Value& config, const std::string& yaml, const std::string& path) {
  if (to_lower(path).ends_with(".json"))
    return write_file_atomically(path, format_json(to_json(config)));
  if (!to_lower(path).ends_with(".bin")) return write_file_atomically(path, yaml);
  Value marked = config;
  marked.set_member(key::format_version, kConfigFormatVersion);
  write_file_atomically(path, write_binary(marked));
}

}  // namespace kfdsim
