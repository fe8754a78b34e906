// The definition of each operation, written once for all generations.
#pragma once

#include <array>
#include <map>
#include <type_traits>

#include "sim/compute/wave/wave.h"

namespace kfdsim::sim {

using u32 = uint32_t;
using i32 = int32_t;
using u64 = uint64_t;
using i64 = int64_t;

// The parameter and result types of an operation's function, beside plain numbers.

// A lane's bit of a mask, or SCC.
struct Flag {
  uint32_t set;  // 0 or 1
};
// A 64-bit integer as two dwords, which vectorises far better than a whole one.
struct Pair {
  uint32_t low, high;
};
struct SignedPair : Pair {};
struct Immediate {
  uint32_t value;
};
template <typename T>
struct Flagged {
  T value;
  uint32_t flag;  // 0 or 1
};

template <typename T>
inline constexpr Type kType = Type::none;
template <>
inline constexpr Type kType<uint32_t> = Type::u32;
template <>
inline constexpr Type kType<int32_t> = Type::i32;
template <>
inline constexpr Type kType<float> = Type::f32;
template <>
inline constexpr Type kType<uint64_t> = Type::u64;
template <>
inline constexpr Type kType<int64_t> = Type::i64;
template <>
inline constexpr Type kType<double> = Type::f64;
template <>
inline constexpr Type kType<Pair> = Type::u64;
template <>
inline constexpr Type kType<SignedPair> = Type::i64;
template <>
inline constexpr Type kType<Flag> = Type::mask;
template <typename T>
inline constexpr Type kType<Flagged<T>> = kType<T>;

template <typename T>
inline constexpr bool kHasFlag = std::is_same_v<T, bool>;
template <typename T>
inline constexpr bool kHasFlag<Flagged<T>> = true;

struct OpDefinition {
  MicroOpcode opcode;
  Handler handler = nullptr;
  Transfer transfer = nullptr;  // of a load, a store or an atomic, in place of a handler
  bool writes_flag = false;     // a lane mask, or SCC
};

class OperationTable {
 public:
  // For the widest vectors that this CPU has, or that KFDSIM_VECTORS allows.
  static const OperationTable& get_instance();

  // Null if there is none.
  const OpDefinition* find_definition(MicroOpcode opcode) const;
  // The plain variant whose result has `type`, or else the operation's only definition.
  const OpDefinition& get_definition(Operation operation, Type type = Type::u32) const;

  void add_definition(const OpDefinition& definition);
  // `handler` ends with a jump. `type` tells overloads apart.
  void add_handler(Operation operation, Handler handler, Type type = Type::none) {
    add_definition({{operation, type}, handler});
  }
  // `kExecute` does not.
  template <auto kExecute>
  void add_function(Operation operation, Type type = Type::none) {
    add_handler(operation, execute_and_continue<kExecute>, type);
  }
  void add_transfer(Operation operation, Type type, Transfer transfer) {
    add_definition({{operation, type}, nullptr, transfer});
  }

  // As in KFDSIM_VECTORS.
  const char* vector_extension = nullptr;
  // Executes vzeroupper, which handlers leave out, before code that uses only SSE.
  void (*clear_upper_state)() = nullptr;

 private:
  std::map<MicroOpcode, OpDefinition> definitions_;  // a hash table would need libm
};

// Adds a plain function as an operation; its signature gives the operands' types. `Executor` is a
// template of the function and that signature, whose execute_op() is the handler.
template <template <auto, typename, typename...> typename Executor>
struct OperationDefiner {
  OperationTable& table;

  template <auto kFunction>
  void define_op(Operation operation, Variant variant = Variant::plain) const {
    table.add_definition(make_definition<kFunction>(+kFunction, operation, variant));
  }

 private:
  template <auto kFunction, typename Result, typename... Sources>
  static OpDefinition make_definition(Result (*)(Sources...), Operation operation,
                                      Variant variant) {
    return {{operation, kType<Result>, std::array{kType<Sources>...}[0], variant},
            Executor<kFunction, Result, Sources...>::execute_op,
            nullptr,
            kHasFlag<Result>};
  }
};

void add_scalar_operations(OperationTable& table);
void add_control_operations(OperationTable& table);
void add_register_operations(OperationTable& table);
void add_atomic_operations(OperationTable& table);
void add_scalar_store_operations(OperationTable& table);
void add_texture_operations(OperationTable& table);

// The sources in lanes/ are compiled once for each of these.
extern "C" void kfdsim_add_portable_operations(OperationTable& table);
extern "C" void kfdsim_add_avx2_operations(OperationTable& table);
extern "C" void kfdsim_add_avx512_operations(OperationTable& table);

}  // namespace kfdsim::sim
