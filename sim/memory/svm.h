// Shared virtual memory: ordinary pages of the client that GPUs access through attributes or XNACK.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <span>

#include "sim/abi/kfd_memory.h"

namespace kfdsim::sim {

// Pages are never migrated, so locations are only stored and reported.
class SvmRanges {
 public:
  struct AccessibleRange {
    uint64_t start, end;
    uint32_t flags;
  };

  bool is_xnack_enabled() const { return xnack_; }
  void set_xnack(bool enabled) { xnack_ = enabled; }

  // The caller has checked the attributes' types and gpu_ids.
  void set_attributes(uint64_t start, uint64_t end, std::span<const kfd::SvmAttribute> attributes);
  void get_attributes(uint64_t start, uint64_t end, std::span<kfd::SvmAttribute> attributes) const;

  // Whether any page of [start, end) has attributes.
  bool has_attributes(uint64_t start, uint64_t end) const;
  // Called when the client has unmapped [start, end).
  void remove_attributes(uint64_t start, uint64_t end);

  // SVM cannot be used at the addresses of a buffer.
  void add_buffer(uint64_t start, uint64_t end);
  void remove_buffer(uint64_t start, uint64_t end);

  // Returns the range around `address` in which this GPU has uniform access, or nothing if it has
  // no access.
  std::optional<AccessibleRange> find_accessible_range(uint32_t gpu_id, uint64_t address) const;

 private:
  struct Range {
    uint64_t end = 0;
    bool is_buffer = false;
    uint32_t preferred_location = kfd::kSvmNoLocation;
    uint32_t prefetch_location = kfd::kSvmNoLocation;
    uint32_t flags = kfd::kSvmHostAccess | kfd::kSvmCoherent;
    uint32_t granularity = 9;
    std::map<uint32_t, kfd::SvmAttribute::Type> access;  // by gpu_id

    void apply_attribute(kfd::SvmAttribute attribute);
  };
  using Ranges = std::map<uint64_t, Range>;

  Ranges::const_iterator find_first_ending_after(uint64_t address) const;
  std::ranges::subrange<Ranges::const_iterator> find_overlapping_ranges(uint64_t start,
                                                                        uint64_t end) const;
  void check_ordinary_memory(uint64_t start, uint64_t end) const;
  kfd::SvmAttribute::Type get_access(const Range& range, uint32_t gpu_id) const;
  kfd::SvmAttribute query_attribute(const Range& range, kfd::SvmAttribute query) const;
  void split_range_at(uint64_t address);

  bool xnack_ = false;
  Ranges ranges_;
};

}  // namespace kfdsim::sim
