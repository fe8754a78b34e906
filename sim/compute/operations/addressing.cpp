#include "sim/compute/operations/addressing.h"

#include "sim/compute/operations/buffer_descriptor.h"
#include "sim/compute/wave/time_slice.h"

namespace kfdsim::sim {
namespace {

// A contiguous part of one lane's data. `host` is null if that part is out of range.
struct HostSpan {
  std::byte* host;
  u64 byte_count;
};

class LaneAddress {
 public:
  LaneAddress(Wave& wave, const AccessOperands& access, u32 lane)
      : wave_(wave),
        access_(access),
        lane_(lane),
        low_(wave.get_pointer(access.address.low)[lane]),
        high_(wave.get_pointer(access.address.high)[lane]),
        space_(access.space == AddressSpace::flat ? get_address_space(wave, high_) : access.space) {
  }

  bool is_lds() const { return space_ == AddressSpace::lds; }

  // At least one byte of the lane's data, from `first_byte` on.
  HostSpan locate_span(u32 first_byte) const {
    const u32 start = low_ + access_.offset, remaining = access_.byte_count - first_byte;
    if (is_lds()) {
      const u64 offset = u64{start} + first_byte;
      if (offset >= wave_.lds.size()) return {nullptr, remaining};
      return {&wave_.lds[offset], std::min<u64>(remaining, wave_.lds.size() - offset)};
    }
    const u32 scalar_offset = wave_.read_scalar<u32>(access_.scalar_offset);
    if (space_ == AddressSpace::buffer) return locate_in_buffer(first_byte, scalar_offset);
    const u64 base = wave_.read_scalar<u64>(access_.base);
    if (space_ == AddressSpace::scratch) {
      const u32 offset = start + first_byte + scalar_offset;
      return translate_range(base + swizzle_offset(offset, lane_, 4, wave_.get_lane_count()),
                             std::min(remaining, 4 - offset % 4));
    }
    return translate_range((access_.has_scalar_base ? base : 0) + join_dwords(low_, high_) +
                               access_.offset + first_byte,
                           remaining);
  }

 private:
  HostSpan translate_range(u64 address, u64 byte_count) const {
    const std::span<std::byte> host =
        wave_.slice->memory.translate_address(address, byte_count, access_.writes_memory());
    return {host.data(), host.size()};
  }

  // Each dword of a load or a store is checked by itself, and an atomic as a whole. The range check
  // sees the offset before it wraps to 32 bits.
  HostSpan locate_in_buffer(u32 first_byte, u32 scalar_offset) const {
    const BufferDescriptor buffer(wave_.get_pointer(access_.base), wave_.slice->features);
    const u32 index = high_ + (buffer.adds_lane_id ? lane_ : 0);
    const u64 start = u64{low_} + access_.offset;
    const u64 limit = buffer.get_offset_limit(index, access_.has_index, scalar_offset);
    u32 end = access_.byte_count;
    if (start + end > limit && !access_.is_atomic) end = std::min(end, (first_byte | 3) + 1);
    if (start + end > limit) return {nullptr, end - first_byte};
    const u32 offset = start + first_byte;
    if (buffer.is_swizzled)
      end = std::min(end, first_byte + buffer.element_bytes - offset % buffer.element_bytes);
    return translate_range(buffer.base + scalar_offset + buffer.get_record_offset(index, offset),
                           end - first_byte);
  }

  Wave& wave_;
  const AccessOperands& access_;
  const u32 lane_, low_, high_;
  const AddressSpace space_;
};

}  // namespace

AddressSpace get_address_space(Wave& wave, u32 high) {
  const GpuSpec& gpu = wave.slice->gpu.spec;
  if (high == gpu.get_lds_aperture() >> 32) return AddressSpace::lds;
  return high == gpu.get_scratch_aperture() >> 32 ? AddressSpace::scratch : AddressSpace::global;
}

void count_traffic(Wave& wave, const AccessOperands& access, bool is_lds, u64 lane_mask) {
  Counts& counts = *wave.counts;
  const u64 bytes = u64{access.byte_count} * std::popcount(lane_mask);
  if (access.writes_memory())
    counts[is_lds ? Count::lds_write_bytes : Count::memory_write_bytes] += bytes;
  if (access.result != kNoRegister)
    counts[is_lds ? Count::lds_read_bytes : Count::memory_read_bytes] += bytes;
}

void access_lane_by_lane(Wave& wave, const MicroOp& op) {
  static constexpr i32 kZeroOffsets[kMaxLanes] = {};
  const AccessOperands& access = op.access;
  for_each_lane(wave.read_mask(kExecOffset), [&](u32 lane) {
    const LaneAddress address(wave, access, lane);
    if (wave.counts != nullptr) count_traffic(wave, access, address.is_lds(), 1);
    const auto transfer_at = [&](std::byte* host) {
      access.transfer(
          wave, op,
          {host, kZeroOffsets, u64{1} << lane, LaneAddresses::scattered, address.is_lds()});
    };
    const HostSpan first = address.locate_span(0);
    if (first.host != nullptr && first.byte_count == access.byte_count)
      return transfer_at(first.host);

    alignas(16) std::byte staged[16] = {};
    const auto copy_spans = [&](bool to_memory) {
      for (u32 byte = 0; byte < access.byte_count;) {
        const auto [host, byte_count] = address.locate_span(byte);
        if (host != nullptr)
          std::memcpy(to_memory ? host : staged + byte, to_memory ? staged + byte : host,
                      byte_count);
        byte += byte_count;
      }
    };
    copy_spans(false);
    transfer_at(staged);
    if (access.writes_memory()) copy_spans(true);
  });
}

}  // namespace kfdsim::sim
