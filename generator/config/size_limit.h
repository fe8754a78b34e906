// Bounds on a config, so that aliases, `extends` and repeated cards cannot exhaust time or memory.
#pragma once

#include "generator/config/value.h"

namespace kfdsim {

inline constexpr size_t kMaxConfigBytes = size_t{4} << 20;
inline constexpr size_t kMaxConfigValues = 200'000;
inline constexpr size_t kMaxConfigDepth = 32;

// Accumulates the size of the values that are read or copied. Throws an Error as soon as a limit is
// exceeded.
class ConfigSize {
 public:
  // Counts `value` and all its descendants.
  void add_value(const Value& value);
  void add_counts(size_t values, size_t bytes, const Value& source);

 private:
  size_t values_ = 0;
  size_t bytes_ = 0;
};

}  // namespace kfdsim
