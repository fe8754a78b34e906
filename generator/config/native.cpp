#include "generator/config/native.h"

#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "schemas/machine_generated.h"

namespace kfdsim {
namespace {

template <typename Scalar>
  requires std::is_scalar_v<Scalar>
void assign_value(Scalar& target, const Value& value) {
  target = static_cast<Scalar>(value.number);
}

void assign_value(std::string& target, const Value& value) { target = value.text; }

template <typename Native>
void assign_value(std::unique_ptr<Native>& target, const Value& table) {
  target = to_native<Native>(table);
}

template <typename Element>
void assign_value(std::vector<Element>& target, const Value& list) {
  target.reserve(list.items.size());
  for (const Value& item : list.items) assign_value(target.emplace_back(), item);
}

[[noreturn]] void throw_foreign_member(const Value& member) {
  throw std::logic_error("to_native: the struct has no field " + std::string(member.field->name));
}

// Defines assign_member() for each table.
#include "schemas/config_assignments.inc"

}  // namespace

template <typename Native>
std::unique_ptr<Native> to_native(const Value& table) {
  auto native = std::make_unique<Native>();
  for (const Value& member : table.items) assign_member(*native, member);
  return native;
}

template std::unique_ptr<fb::DriverConfigT> to_native(const Value&);
template std::unique_ptr<fb::FileOverrideT> to_native(const Value&);
template std::unique_ptr<fb::HostConfigT> to_native(const Value&);
template std::unique_ptr<fb::KfdDeviceInfoT> to_native(const Value&);
template std::unique_ptr<fb::LiveConfigT> to_native(const Value&);
template std::unique_ptr<fb::OtherDeviceT> to_native(const Value&);

}  // namespace kfdsim
