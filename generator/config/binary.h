// Configs as FlatBuffers.
#pragma once

#include <string>
#include <string_view>

#include "generator/config/value.h"

namespace kfdsim {

// Stores every member, even one that equals the schema's default.
std::string write_binary(const Value& table);

// flatc drops values that equal their default. So in a file without format_version, which kfdsim
// always writes, a missing scalar means the reference schema's default.
Value read_binary_config(std::string_view bytes, const std::string& file);

}  // namespace kfdsim
