// Build tool: generates the typed config keys and the Value-to-struct assignments from config.bfbs.
// Usage: generate_keys CONFIG_BFBS KEYS_INC ASSIGNMENTS_INC

#include <flatbuffers/reflection_generated.h>

#include <cstdint>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace {

// All fields that share a name and a C++ key type are one key.
struct KeyUsage {
  std::string identifier;
  uint64_t parent_tables = 0;  // bit N: table N has the field
  uint64_t child_tables = 0;   // bit N: the field's type is table N
  size_t id = 0;
};
// Indexed by field name and key type.
using KeyMap = std::map<std::pair<std::string, std::string>, KeyUsage>;

std::string strip_namespace(const flatbuffers::String& qualified_name) {
  const std::string name = qualified_name.str();
  return name.substr(name.rfind('.') + 1);
}

std::string to_snake_case(std::string_view camel_case) {
  std::string result;
  for (const char letter : camel_case) {
    const bool is_upper = letter >= 'A' && letter <= 'Z';
    if (is_upper && !result.empty()) result += '_';
    result += is_upper ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return result;
}

std::string get_key_type(const reflection::Schema& schema, const reflection::Field& field) {
  const reflection::Type& type = *field.type();
  const bool is_list = type.base_type() == reflection::Vector;
  const reflection::BaseType element = is_list ? type.element() : type.base_type();
  if (element == reflection::Obj) return is_list ? "TableListKey" : "TableKey";
  if (element == reflection::String) return is_list ? "TextListKey" : "TextKey";
  if (is_list) return "NumberListKey";
  if (type.index() < 0) return "NumberKey";
  return "EnumKey<fb::" + strip_namespace(*schema.enums()->Get(type.index())->name()) + ">";
}

// A name that has different types in different tables is prefixed with its table's name, except in
// the root table: key::driver and key::other_device_driver.
KeyMap collect_keys(const reflection::Schema& schema) {
  KeyMap keys;
  std::map<std::string, size_t> type_counts;
  for (uint32_t index = 0; index < schema.objects()->size(); ++index) {
    const reflection::Object* table = schema.objects()->Get(index);
    const bool is_root = table == schema.root_table();
    for (const reflection::Field* field : *table->fields()) {
      const std::string name = field->name()->str();
      const auto [entry, is_new] = keys.try_emplace({name, get_key_type(schema, *field)});
      KeyUsage& key = entry->second;
      if (is_new) {
        ++type_counts[name];
        key.identifier = to_snake_case(strip_namespace(*table->name())) + "_" + name;
      }
      if (is_root) key.identifier = name;
      key.parent_tables |= uint64_t{1} << index;
      if (field->type()->base_type() == reflection::Obj) {
        key.child_tables |= uint64_t{1} << field->type()->index();
      }
    }
  }
  for (size_t id = 0; auto& [signature, key] : keys) {
    key.id = id++;
    if (type_counts[signature.first] == 1) key.identifier = signature.first;
  }
  return keys;
}

void write_keys(std::ostream& output, const reflection::Schema& schema, const KeyMap& keys) {
  output << "namespace fb {\n";
  for (const reflection::Enum* type : *schema.enums()) {
    const bool is_signed = type->underlying_type()->base_type() == reflection::Byte;
    output << "enum class " << strip_namespace(*type->name()) << " : "
           << (is_signed ? "int8_t" : "uint8_t") << ";\n";
  }
  output << "}\n\ninline constexpr KeyDefinition kKeyDefinitions[] = {\n";
  for (const auto& [signature, key] : keys) {
    output << "    {\"" << signature.first << "\", " << key.parent_tables << "U, "
           << key.child_tables << "U},\n";
  }
  output << "};\n\nnamespace key {\n";
  for (const auto& [signature, key] : keys) {
    output << "inline constexpr " << signature.second << " " << key.identifier << "{" << key.id
           << "};\n";
  }
  output << "}\n";
}

void write_assignments(std::ostream& output, const reflection::Schema& schema, const KeyMap& keys) {
  for (const reflection::Object* table : *schema.objects()) {
    output << "[[maybe_unused]] void assign_member(fb::" << strip_namespace(*table->name())
           << "T& native, const Value& member) {\n  switch (member.field->key.id) {\n";
    for (const reflection::Field* field : *table->fields()) {
      const std::string name = field->name()->str();
      output << "    case key::" << keys.at({name, get_key_type(schema, *field)}).identifier
             << ".id: return assign_value(native." << name << ", member);\n";
    }
    output << "    default: throw_foreign_member(member);\n  }\n}\n";
  }
}

}  // namespace

int main(int argc, char** argv) {
  constexpr uint32_t kMaxTables = 64;  // the width of KeyUsage's masks
  if (argc != 4) {
    std::cerr << "usage: generate_keys CONFIG_BFBS KEYS_INC ASSIGNMENTS_INC\n";
    return 2;
  }
  std::ifstream input(argv[1], std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(input), {});
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  if (!reflection::VerifySchemaBuffer(verifier) ||
      reflection::GetSchema(bytes.data())->objects()->size() > kMaxTables) {
    std::cerr << argv[1] << ": not a binary schema of at most " << kMaxTables << " tables\n";
    return 1;
  }
  const reflection::Schema& schema = *reflection::GetSchema(bytes.data());
  const KeyMap keys = collect_keys(schema);
  std::ofstream keys_output(argv[2]);
  std::ofstream assignments_output(argv[3]);
  write_keys(keys_output, schema, keys);
  write_assignments(assignments_output, schema, keys);
  if (keys_output.flush() && assignments_output.flush()) return 0;
  std::cerr << "cannot write " << argv[2] << " or " << argv[3] << "\n";
  return 1;
}
