// Tests which kfdsim features this host permits.
#pragma once

#include <string>
#include <vector>

namespace kfdsim {

struct CapabilityCheck {
  std::string name;
  // Both are empty if the check passed.
  std::string error;
  std::string fix;
  // `run` cannot work in any mode if this check fails.
  bool is_essential = false;
};

std::vector<CapabilityCheck> check_host_capabilities();

}  // namespace kfdsim
