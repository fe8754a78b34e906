#include <print>

#include "launcher/doctor.h"

#include "cli/command.h"
#include "common/text.h"

namespace kfdsim::cli {
namespace {

struct Doctor {
  void declare_arguments(Arguments& /*arguments*/) {}

  static int run_command() {
    int status = 0;
    for (const CapabilityCheck& result : check_host_capabilities()) {
      std::print("{:4} {}\n", result.error.empty() ? "yes" : "no", result.name);
      if (result.error.empty()) continue;
      std::print("       why: {}\n       fix: {}\n", escape_unprintable(result.error), result.fix);
      if (result.is_essential) status = 1;
    }
    return status;
  }
};

const Registration kDoctor(
    {"doctor", "Check which features this host allows, with fixes; exits 1 if 'run' cannot work",
     "  kfdsim doctor", declare_arguments<Doctor>});

}  // namespace
}  // namespace kfdsim::cli
