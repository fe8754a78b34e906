#include "generator/config/binary.h"

#include <flatbuffers/flatbuffers.h>

#include <cstring>

#include "generator/config/scalar.h"
#include "generator/config/size_limit.h"

namespace kfdsim {
namespace {

using flatbuffers::FlatBufferBuilder;
using AnyOffset = flatbuffers::Offset<void>;

AnyOffset write_table(FlatBufferBuilder& builder, const Value& table);

// Null for a scalar, which is stored inside its table.
AnyOffset write_object(FlatBufferBuilder& builder, const Value& value) {
  if (value.table != nullptr) return write_table(builder, value);
  if (!value.is_list) {
    return value.field->type == Field::Type::text ? builder.CreateString(value.text).Union()
                                                  : AnyOffset();
  }
  // The schema's only lists of scalars are of uint32.
  std::vector<uint32_t> numbers;
  std::vector<AnyOffset> objects;
  for (const Value& item : value.items) {
    numbers.push_back(item.number);
    objects.push_back(write_object(builder, item));
  }
  return value.field->scalar_bytes != 0 ? builder.CreateVector(numbers).Union()
                                        : builder.CreateVector(objects).Union();
}

AnyOffset write_table(FlatBufferBuilder& builder, const Value& table) {
  std::vector<AnyOffset> objects;
  objects.reserve(table.items.size());
  for (const Value& member : table.items) objects.push_back(write_object(builder, member));
  const auto start = builder.StartTable();
  for (size_t i = 0; i < objects.size(); ++i) {
    const Value& member = table.items[i];
    const auto slot = member.field->vtable_offset;
    if (!objects[i].IsNull()) {
      builder.AddOffset(slot, objects[i]);
    } else if (member.field->scalar_bytes == 8) {
      builder.AddElement<uint64_t>(slot, member.number);
    } else if (member.field->scalar_bytes == 4) {
      builder.AddElement<uint32_t>(slot, member.number);
    } else {
      builder.AddElement<uint8_t>(slot, member.number);
    }
  }
  return {builder.EndTable(start)};
}

class BinaryReader {
 public:
  BinaryReader(std::string file, bool stores_every_value)
      : file_(std::move(file)), stores_every_value_(stores_every_value) {}

  void read_table(const flatbuffers::Table& source, Value& table) {
    for (const Field& field : table.table->fields) {
      if (const uint8_t* slot = source.GetAddressOf(field.vtable_offset)) {
        table.put_member(field.list ? read_list(field, slot) : read_element(field, slot));
      } else if (!stores_every_value_ && field.has_default &&
                 static_cast<int64_t>(field.default_value) >= field.min) {
        const Origin origin = {OriginKind::catalog, file_, 0, "the reference schema's default"};
        table.put_member(Value::make_member(field, origin)).number = field.default_value;
      }
    }
  }

 private:
  template <typename T>
  static const T& follow_offset(const uint8_t* slot) {
    return *reinterpret_cast<const T*>(slot + flatbuffers::ReadScalar<uint32_t>(slot));
  }

  Value read_list(const Field& field, const uint8_t* slot) {
    Value list = Value::make_member(field, make_file_origin(file_));
    const auto& source = follow_offset<flatbuffers::Vector<uint32_t>>(slot);
    for (uint32_t i = 0; i < source.size(); ++i) {
      list.items.push_back(read_element(field, source.Data() + i * sizeof(uint32_t)));
    }
    return list;
  }

  Value read_element(const Field& field, const uint8_t* slot) {
    Value value = Value::make_element(field, make_file_origin(file_));
    if (field.table != nullptr) {
      read_table(follow_offset<flatbuffers::Table>(slot), value);
    } else if (field.type == Field::Type::text) {
      value.text = follow_offset<flatbuffers::String>(slot).str();
      check_range(value);
    } else {
      std::memcpy(&value.number, slot, field.scalar_bytes);
      if (field.is_signed) value.number = static_cast<int32_t>(value.number);
      check_range(value);
    }
    // Offsets may share one object, just as YAML aliases do.
    size_.add_counts(1, value.text.size(), value);
    return value;
  }

  std::string file_;
  bool stores_every_value_;
  ConfigSize size_;
};

}  // namespace

std::string write_binary(const Value& table) {
  FlatBufferBuilder builder;
  builder.Finish(write_table(builder, table));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

Value read_binary_config(std::string_view bytes, const std::string& file) {
  if (!verify_binary_config(bytes)) {
    throw_error_at({file}, "neither text nor a valid FlatBuffers config; is the file truncated?");
  }
  const auto& root = *flatbuffers::GetRoot<flatbuffers::Table>(bytes.data());
  Value config = Value::make_table(get_config_table());
  config.origin = make_file_origin(file);
  BinaryReader(file, root.CheckField(get_config_field(key::format_version).vtable_offset))
      .read_table(root, config);
  return config;
}

}  // namespace kfdsim
