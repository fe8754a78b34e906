// JUnit XML reports, which CI systems display.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace kfdsim {

struct JunitCase {
  enum class Outcome : uint8_t { passed, failure, skipped };

  std::string class_name;
  std::string name;
  Outcome outcome = Outcome::passed;
  std::string message;  // unused if the case passed
};

std::string format_junit(std::string_view suite_name, std::span<const JunitCase> cases);

}  // namespace kfdsim
