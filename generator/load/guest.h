// dbt_guest: one more GPU after those of a config, or of the host.
#pragma once

#include "generator/config/value.h"

namespace kfdsim {

bool has_guest(const Value& config);
bool requests_host_gpus(const Value& config);

// Appends the guest to `gpus`, replacing any earlier guest.
void append_guest(Value& config);

// Throws an Error for passthrough cards without keep_host_gpus, and for settings that
// keep_host_gpus does not support.
void check_passthrough(const Value& resolved);

}  // namespace kfdsim
