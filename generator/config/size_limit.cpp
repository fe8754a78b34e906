#include "generator/config/size_limit.h"

namespace kfdsim {

void ConfigSize::add_value(const Value& value) {
  add_counts(1, value.text.size(), value);
  for (const Value& item : value.items) add_value(item);
}

void ConfigSize::add_counts(size_t values, size_t bytes, const Value& source) {
  values_ += values;
  bytes_ += bytes;
  if (values_ <= kMaxConfigValues && bytes_ <= kMaxConfigBytes) return;
  throw_error_at(source.get_location(), "the config expands past the limit of {} values or {} MiB",
                 kMaxConfigValues, kMaxConfigBytes >> 20);
}

}  // namespace kfdsim
