#include "sim/memory/svm.h"

#include <algorithm>

#include "sim/support/client_memory.h"

namespace kfdsim::sim {
namespace {

using Attribute = kfd::SvmAttribute;

// Combines the query results of two ranges, as the driver does.
Attribute merge_results(Attribute a, Attribute b) {
  switch (a.type) {
    case Attribute::preferred_location:
    case Attribute::prefetch_location:
      return {a.type, a.value == b.value ? a.value : kfd::kSvmNoLocation};
    case Attribute::set_flags:
    case Attribute::clear_flags: return {a.type, a.value & b.value};
    case Attribute::granularity: return {a.type, std::min(a.value, b.value)};
    default: return {a.type == b.type ? a.type : Attribute::no_access, a.value};
  }
}

}  // namespace

void SvmRanges::Range::apply_attribute(Attribute attribute) {
  switch (attribute.type) {
    case Attribute::preferred_location: preferred_location = attribute.value; break;
    case Attribute::prefetch_location: prefetch_location = attribute.value; break;
    case Attribute::set_flags: flags |= attribute.value; break;
    case Attribute::clear_flags: flags &= ~attribute.value; break;
    case Attribute::granularity: granularity = std::min(attribute.value, 63U); break;
    default: access[attribute.value] = attribute.type;
  }
}

SvmRanges::Ranges::const_iterator SvmRanges::find_first_ending_after(uint64_t address) const {
  const auto next = ranges_.upper_bound(address);
  return next != ranges_.begin() && std::prev(next)->second.end > address ? std::prev(next) : next;
}

std::ranges::subrange<SvmRanges::Ranges::const_iterator> SvmRanges::find_overlapping_ranges(
    uint64_t start, uint64_t end) const {
  return {find_first_ending_after(start), ranges_.lower_bound(end)};
}

void SvmRanges::check_ordinary_memory(uint64_t start, uint64_t end) const {
  check_or_throw_errno(is_host_mapped(start, end - start), EFAULT);
  for (const auto& [_, range] : find_overlapping_ranges(start, end))
    check_or_throw_errno(!range.is_buffer, EADDRINUSE);
}

void SvmRanges::split_range_at(uint64_t address) {
  const auto containing = find_first_ending_after(address);
  if (containing == ranges_.end() || containing->first >= address) return;
  ranges_.emplace(address, containing->second);
  ranges_[containing->first].end = address;
}

void SvmRanges::set_attributes(uint64_t start, uint64_t end,
                               std::span<const Attribute> attributes) {
  check_ordinary_memory(start, end);
  split_range_at(start);
  split_range_at(end);
  for (uint64_t address = start; address < end;) {
    const auto next = ranges_.upper_bound(address);
    const uint64_t gap_end = next == ranges_.end() ? end : std::min(end, next->first);
    Range& range = ranges_.try_emplace(address, Range{.end = gap_end}).first->second;
    for (const Attribute attribute : attributes) range.apply_attribute(attribute);
    address = range.end;
  }
}

Attribute::Type SvmRanges::get_access(const Range& range, uint32_t gpu_id) const {
  const auto found = range.access.find(gpu_id);
  if (found != range.access.end()) return found->second;
  return xnack_ ? Attribute::access : Attribute::no_access;
}

Attribute SvmRanges::query_attribute(const Range& range, Attribute query) const {
  switch (query.type) {
    case Attribute::preferred_location: return {query.type, range.preferred_location};
    case Attribute::prefetch_location: return {query.type, range.prefetch_location};
    case Attribute::set_flags: return {query.type, range.flags};
    case Attribute::clear_flags: return {query.type, ~range.flags};
    case Attribute::granularity: return {query.type, range.granularity};
    case Attribute::access: return {get_access(range, query.value), query.value};
    default: throw_errno(EINVAL);
  }
}

void SvmRanges::get_attributes(uint64_t start, uint64_t end,
                               std::span<Attribute> attributes) const {
  check_ordinary_memory(start, end);
  const auto ranges = find_overlapping_ranges(start, end);
  for (Attribute& attribute : attributes) {
    const Attribute query = attribute;
    attribute = query_attribute(ranges.empty() ? Range{} : ranges.begin()->second, query);
    for (const auto& [_, range] : ranges) {
      attribute = merge_results(attribute, query_attribute(range, query));
    }
  }
}

bool SvmRanges::has_attributes(uint64_t start, uint64_t end) const {
  return std::ranges::any_of(find_overlapping_ranges(start, end),
                             [](const auto& entry) { return !entry.second.is_buffer; });
}

void SvmRanges::remove_attributes(uint64_t start, uint64_t end) {
  if (!has_attributes(start, end)) return;
  split_range_at(start);
  split_range_at(end);
  for (auto range = ranges_.lower_bound(start); range != ranges_.end() && range->first < end;)
    range = range->second.is_buffer ? std::next(range) : ranges_.erase(range);
}

void SvmRanges::add_buffer(uint64_t start, uint64_t end) {
  remove_buffer(start, end);
  ranges_[start] = {.end = end, .is_buffer = true};
}

void SvmRanges::remove_buffer(uint64_t start, uint64_t end) {
  split_range_at(start);
  split_range_at(end);
  ranges_.erase(ranges_.lower_bound(start), ranges_.lower_bound(end));
}

std::optional<SvmRanges::AccessibleRange> SvmRanges::find_accessible_range(uint32_t gpu_id,
                                                                           uint64_t address) const {
  if (address < kPageBytes || address >= kUserAddressLimit) return std::nullopt;
  const auto found = find_first_ending_after(address);
  if (found == ranges_.end() || found->first > address) {
    if (!xnack_) return std::nullopt;
    return AccessibleRange{found == ranges_.begin() ? kPageBytes : std::prev(found)->second.end,
                           found == ranges_.end() ? kUserAddressLimit : found->first,
                           Range{}.flags};
  }
  const Range& range = found->second;
  if (range.is_buffer || get_access(range, gpu_id) == Attribute::no_access) return std::nullopt;
  return AccessibleRange{found->first, range.end, range.flags};
}

}  // namespace kfdsim::sim
