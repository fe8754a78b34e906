// The file of `--counters`: a row for each dispatch and each SDMA copy or fill.
#pragma once

#include <string>

#include "sim/compute/wave/counts.h"
#include "sim/support/settings.h"

namespace kfdsim::sim {

inline bool is_counter_log_enabled() { return get_settings().counters_file[0] != '\0'; }

// Appends to a file that starts out empty, or as "[]\n" to get JSON. It is complete after each row,
// however many processes write to it.
void log_counts(const char* path, uint32_t gpu_id, uint32_t queue, const std::string& name,
                const Counts& counts);

}  // namespace kfdsim::sim
