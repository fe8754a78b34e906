// Converts configs to JSON, and saves them in the format that the file extension selects.
#pragma once

#include <string>

#include "common/markup.h"
#include "generator/config/value.h"

namespace kfdsim {

// Integers are JSON numbers, so that flatc can read the result.
Json to_json(const Value& value);

// The JSON Schema of a config, for editors.
Json build_json_schema();

// Writes `yaml`, or the config as JSON or binary to a .json or .bin file.
void save_config(const Value& config, const std::string& yaml, const std::string& path);

}  // namespace kfdsim
