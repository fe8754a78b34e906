#include "generator/config/schema.h"

#include <flatbuffers/reflection.h>

#include <algorithm>
#include <stdexcept>

#include "common/text.h"
#include "configs/embedded.h"

namespace kfdsim {
namespace {

const reflection::Schema& get_binary_schema() {
  const auto file = std::ranges::find(embedded_files(), "schemas/config.bfbs", &EmbeddedFile::path);
  return *reflection::GetSchema(file->content.data());
}

void read_attributes(const reflection::Field& source, Field& field) {
  using enum Field::Notation;
  static constexpr std::pair<std::string_view, Field::Notation> kNotations[] = {
      {"hex", hex}, {"bytes", bytes}, {"dotted", dotted}, {"gfx", gfx}, {"errno", error}};
  if (source.attributes() == nullptr) return;
  for (const reflection::KeyValue* attribute : *source.attributes()) {
    const std::string_view key = attribute->key()->string_view();
    if (key == "min") field.min = std::stoll(attribute->value()->str());
    if (key == "max") field.max = std::stoull(attribute->value()->str());
    field.zero_is_unset |= key == "zero_is_unset";
    field.per_card |= key == "per_card";
    field.sensor |= key == "sensor";
    for (const auto& [name, notation] : kNotations) {
      if (key == name) field.notation = notation;
    }
  }
}

void read_scalar_type(const reflection::Field& source, reflection::BaseType base, Field& field) {
  field.type = base == reflection::Bool ? Field::Type::boolean : Field::Type::integer;
  field.scalar_bytes = flatbuffers::GetTypeSize(base);
  field.is_signed = base == reflection::Byte || base == reflection::Int;
  field.max = UINT64_MAX >> (64 - 8 * field.scalar_bytes + (field.is_signed ? 1 : 0));
  field.min = field.is_signed ? -static_cast<int64_t>(field.max) - 1 : 0;
  field.has_default = !source.optional() && !field.list;
  field.default_value = source.default_integer();
  if (source.type()->index() < 0) return;
  field.type = Field::Type::enumeration;
  for (const auto* value : *get_binary_schema().enums()->Get(source.type()->index())->values()) {
    field.enumerators.emplace_back(value->name()->str(), value->value());
  }
}

Field read_field(const reflection::Field& source, const std::vector<Table>& tables) {
  Field field{.name = source.name()->string_view(), .vtable_offset = source.offset()};
  if (source.documentation() != nullptr) {
    for (const auto* line : *source.documentation()) field.doc += line->string_view();
    field.doc = trim_whitespace(field.doc);
  }
  field.list = source.type()->base_type() == reflection::Vector;
  const auto base = field.list ? source.type()->element() : source.type()->base_type();
  if (base == reflection::Obj) {
    field.type = Field::Type::table;
    field.table = &tables[source.type()->index()];
  } else if (base == reflection::String) {
    field.type = Field::Type::text;
  } else {
    read_scalar_type(source, base, field);
  }
  read_attributes(source, field);
  return field;
}

AnyKey find_key_of_field(std::string_view name, uint32_t table_index) {
  const auto candidates = std::ranges::equal_range(kKeyDefinitions, name, {}, &KeyDefinition::name);
  const auto* definition = std::ranges::find_if(candidates, [&](const KeyDefinition& candidate) {
    return (candidate.parent_tables >> table_index & 1) != 0;
  });
  return {static_cast<uint16_t>(definition - kKeyDefinitions)};
}

const Table& get_table(std::string_view name) {
  static const std::vector<Table> tables = [] {
    const auto& objects = *get_binary_schema().objects();
    std::vector<Table> all(objects.size());
    for (uint32_t i = 0; i < objects.size(); ++i) {
      const std::string_view qualified = objects[i]->name()->string_view();
      Table& table = all[i];
      table.name = qualified.substr(qualified.rfind('.') + 1);
      table.fields.resize(objects[i]->fields()->size());
      if (table.fields.size() > Table::kNoField) throw std::logic_error("too many schema fields");
      table.field_indices.fill(Table::kNoField);
      for (const auto* source : *objects[i]->fields()) {
        Field& field = table.fields[source->id()] = read_field(*source, all);
        field.key = find_key_of_field(field.name, i);
        table.field_indices[field.key.id] = source->id();
      }
    }
    return all;
  }();
  return *std::ranges::find(tables, name, &Table::name);
}

}  // namespace

std::string KeyPath::to_string() const {
  return format_list(get_keys() | std::views::transform(&AnyKey::get_name), ".");
}

const Field* Table::find_field(std::string_view field_name) const {
  const auto found = std::ranges::find(fields, field_name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

const Field& Table::get_field(AnyKey key) const {
  if (const uint8_t index = field_indices[key.id]; index != kNoField) return fields[index];
  throw std::logic_error(std::format("{} has no field {}", name, key.get_name()));
}

std::vector<std::string> Table::get_field_names() const {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.emplace_back(field.name);
  return names;
}

const Table& get_config_table() {
  static const Table& table = get_table("SimulationConfig");
  return table;
}

const Table& get_device_table() {
  static const Table& table = get_table("KfdDeviceInfo");
  return table;
}

const Field& get_config_field(const KeyPath& path) {
  const Field* field = &get_config_table().get_field(path.get_keys()[0]);
  for (const AnyKey key : path.get_keys().subspan(1)) field = &field->table->get_field(key);
  return *field;
}

bool verify_binary_config(std::string_view bytes) {
  constexpr size_t kMinBufferBytes = 12;
  return bytes.size() >= kMinBufferBytes &&
         flatbuffers::Verify(get_binary_schema(), *get_binary_schema().root_table(),
                             reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

}  // namespace kfdsim
