// Build tool: compiles machine.fbs to a binary schema in which no scalar is optional.
// Usage: resolve_schema MACHINE_FBS OUTPUT_BFBS
//
// A config declares scalars `= null` so that its binary form distinguishes 0 from "not given". A
// Machine has every value, so its C++ structs need plain members instead of Optional<T>. The wire
// format is the same.

#include <flatbuffers/idl.h>
#include <flatbuffers/util.h>

#include <iostream>
#include <string>

namespace {

// The default becomes 0, or an enum's lowest value.
void make_non_optional(flatbuffers::FieldDef& field) {
  if (!field.IsScalarOptional()) return;
  const flatbuffers::EnumDef* enumeration = field.value.type.enum_def;
  field.presence = flatbuffers::FieldDef::kDefault;
  field.value.constant =
      enumeration != nullptr ? enumeration->ToString(*enumeration->MinValue()) : "0";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: resolve_schema MACHINE_FBS OUTPUT_BFBS\n";
    return 2;
  }
  flatbuffers::Parser parser;
  std::string source;
  if (!flatbuffers::LoadFile(argv[1], false, &source) ||
      !parser.Parse(source.c_str(), nullptr, argv[1])) {
    std::cerr << "cannot parse " << argv[1] << ": " << parser.error_ << "\n";
    return 1;
  }
  for (const flatbuffers::StructDef* table : parser.structs_.vec) {
    for (flatbuffers::FieldDef* field : table->fields.vec) make_non_optional(*field);
  }
  parser.Serialize();
  const auto* bytes = reinterpret_cast<const char*>(parser.builder_.GetBufferPointer());
  if (flatbuffers::SaveFile(argv[2], bytes, parser.builder_.GetSize(), true)) return 0;
  std::cerr << "cannot write " << argv[2] << "\n";
  return 1;
}
