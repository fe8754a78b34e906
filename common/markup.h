// Text for JSON and XML documents.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace kfdsim {

using Json = nlohmann::ordered_json;

// Indented ASCII with a final newline. Bytes that are not UTF-8 are replaced.
std::string format_json(const Json& json);

// Safe as XML content and inside a quoted attribute.
std::string escape_xml(std::string_view text);

}  // namespace kfdsim
