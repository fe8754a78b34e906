// How each address space turns an access's operands into host addresses, one lane at a time.
#pragma once

#include "sim/compute/operations/operation_table.h"

namespace kfdsim::sim {

// The general path, for accesses that cross mappings, spaces or elements, or that fault.
void access_lane_by_lane(Wave& wave, const MicroOp& op);
void count_traffic(Wave& wave, const AccessOperands& access, bool is_lds, u64 lane_mask);

// The space that a flat address is in, from its high dword.
AddressSpace get_address_space(Wave& wave, u32 high);

}  // namespace kfdsim::sim
