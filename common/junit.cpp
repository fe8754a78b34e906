#include "common/junit.h"

#include <algorithm>
#include <format>

#include "common/markup.h"

namespace kfdsim {

std::string format_junit(std::string_view suite_name, std::span<const JunitCase> cases) {
  using enum JunitCase::Outcome;
  std::string xml = std::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" skipped=\"{}\">\n",
      escape_xml(suite_name), cases.size(), std::ranges::count(cases, failure, &JunitCase::outcome),
      std::ranges::count(cases, skipped, &JunitCase::outcome));
  for (const JunitCase& test_case : cases) {
    xml += std::format(R"(  <testcase classname="{}" name="{}")", escape_xml(test_case.class_name),
                       escape_xml(test_case.name));
    xml += test_case.outcome == passed
               ? "/>\n"
               : std::format("><{} message=\"{}\"/></testcase>\n",
                             test_case.outcome == failure ? "failure" : "skipped",
                             escape_xml(test_case.message));
  }
  return xml + "</testsuite>\n";
}

}  // namespace kfdsim
