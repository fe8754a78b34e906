// Converts config tables to the structs that flatc generates.
#pragma once

#include <memory>

#include "generator/config/value.h"

namespace kfdsim {

// Absent members keep the struct's defaults. native.cpp instantiates it for each struct in use.
template <typename Native>
std::unique_ptr<Native> to_native(const Value& table);

}  // namespace kfdsim
