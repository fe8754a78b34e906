#include "common/markup.h"

#include <nlohmann/json.hpp>

#include "common/text.h"

namespace kfdsim {

std::string format_json(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string escape_xml(std::string_view text) {
  std::string escaped;
  for (const char c : escape_unprintable(text)) {
    const bool special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    escaped += special ? "&#" + std::to_string(c) + ";" : std::string(1, c);
  }
  return escaped;
}

}  // namespace kfdsim
