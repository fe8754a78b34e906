#include "sim/compute/operations/operation_table.h"

#include <format>
#include <memory>
#include <stdexcept>

#include "sim/support/report.h"
#include "sim/support/settings.h"

namespace kfdsim::sim {
namespace {

void add_lane_operations(OperationTable& table) {
  const VectorWidth limit = get_vector_width();
  __builtin_cpu_init();
  if (limit >= VectorWidth::avx512 && __builtin_cpu_supports("x86-64-v4")) {
    kfdsim_add_avx512_operations(table);
  } else if (limit >= VectorWidth::avx2 && __builtin_cpu_supports("x86-64-v3")) {
    kfdsim_add_avx2_operations(table);
  } else {
    kfdsim_add_portable_operations(table);
  }
  trace("kernels vectors={}", table.vector_extension);
}

[[noreturn]] void throw_table_error(const char* problem, Operation operation) {
  throw std::logic_error(std::format("operation {} {}", std::to_underlying(operation), problem));
}

}  // namespace

const OperationTable& OperationTable::get_instance() {
  // Never freed: queues may still be running while the process exits.
  static const OperationTable* const instance = [] {
    std::unique_ptr<OperationTable> table(new OperationTable);
    add_scalar_operations(*table);
    add_control_operations(*table);
    add_register_operations(*table);
    add_atomic_operations(*table);
    add_scalar_store_operations(*table);
    add_texture_operations(*table);
    add_lane_operations(*table);
    return table.release();
  }();
  return *instance;
}

const OpDefinition* OperationTable::find_definition(MicroOpcode opcode) const {
  const auto found = definitions_.find(opcode);
  return found == definitions_.end() ? nullptr : &found->second;
}

const OpDefinition& OperationTable::get_definition(Operation operation, Type type) const {
  const OpDefinition* only = nullptr;
  uint32_t count = 0;
  for (auto entry = definitions_.lower_bound({operation});
       entry != definitions_.end() && entry->first.operation == operation; ++entry) {
    if (entry->first.variant != Variant::plain) continue;
    if (entry->first.result == type) return entry->second;
    only = &entry->second;
    ++count;
  }
  if (count != 1) throw_table_error("has no definition for the requested type", operation);
  return *only;
}

void OperationTable::add_definition(const OpDefinition& definition) {
  if (!definitions_.emplace(definition.opcode, definition).second)
    throw_table_error("is defined twice", definition.opcode.operation);
}

}  // namespace kfdsim::sim
