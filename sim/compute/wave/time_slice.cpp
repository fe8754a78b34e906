#include "sim/compute/wave/time_slice.h"

namespace kfdsim::sim {

const Region& TimeSlice::look_up_region(uint64_t address) {
  for (const Region& region : recent_regions_) {
    if (address - region.address < region.bytes) return region;
  }
  return recent_regions_[miss_count_++ % recent_regions_.size()] = memory.find_region(address);
}

}  // namespace kfdsim::sim
