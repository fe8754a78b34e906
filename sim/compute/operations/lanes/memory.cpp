// The fast paths of vector memory accesses, for those whose lanes all lie in one mapping. Each
// try_ function returns false if it does not apply, and the access is then done lane by lane.
#include <optional>

#include "sim/compute/operations/addressing.h"
#include "sim/compute/operations/buffer_descriptor.h"
#include "sim/compute/operations/lanes/transfers.h"
#include "sim/compute/wave/time_slice.h"

namespace kfdsim::sim::KFDSIM_VECTORS {
namespace {

using integers::select_max;
using integers::select_min;

constexpr VectorRegister kLaneIds = [] {
  VectorRegister ids{};
  for (u32 lane = 0; lane < kMaxLanes; ++lane) ids.lanes[lane] = lane;
  return ids;
}();

const Vector* cast_to_vectors(const void* lanes) { return static_cast<const Vector*>(lanes); }

// With `kOnlyRegular`, it accepts only uniform or consecutive addresses.
template <u32 kLanes, bool kOnlyRegular>
class FastAccess {
 public:
  FastAccess(Wave& wave, const MicroOp& op, u64 active)
      : wave_(wave),
        op_(op),
        access_(op.access),
        active_(active),
        first_lane_(std::countr_zero(active)),
        low_(wave.get_pointer(access_.address.low)),
        high_(wave.get_pointer(access_.address.high)) {}

  template <AddressSpace kSpace>
  bool try_access() {
    if constexpr (kSpace == AddressSpace::lds) return try_lds();
    if constexpr (kSpace == AddressSpace::scratch) return try_scratch();
    if constexpr (kSpace == AddressSpace::buffer) return try_buffer();
    // With a scalar base, the high dwords are zero.
    if (kSpace == AddressSpace::global && access_.has_scalar_base) {
      const u64 base = wave_.read_scalar<u64>(access_.base);
      return try_global(base) || try_wide_offsets(base);
    }
    const u32 high = high_[first_lane_];
    if (is_true_in_any_lane([&](u32 i) { return cast_to_vectors(high_)[i] != high; }))
      return try_wide_offsets(0);
    const AddressSpace space =
        kSpace == AddressSpace::flat ? get_address_space(wave_, high) : kSpace;
    return space == AddressSpace::lds ? try_lds()
           : space == AddressSpace::scratch
               ? try_scratch()
               : try_global(join_dwords(0, high)) || try_wide_offsets(0);
  }

 private:
  using Pattern = LaneAddresses::Pattern;
  static constexpr u64 kAllLanes = ~u64{0} >> (64 - kLanes);
  static constexpr u32 kVectorCount = kLanes / kVectorLanes;

  // `test` gives all ones or zero for each lane of a host vector. Only active lanes count.
  template <typename Test>
  bool is_true_in_any_lane(Test test) const {
    Vector found{};
    for (u32 i = 0; i < kVectorCount; ++i) found |= std::bit_cast<Vector>(test(i));
    if (extract_sign_bits(found) == 0) [[likely]]
      return false;
    if (kOnlyRegular) return true;
    u64 lanes = 0;
    for (u32 i = 0; i < kVectorCount; ++i)
      lanes |= u64{extract_sign_bits(std::bit_cast<Vector>(test(i)))} << i * kVectorLanes;
    return (lanes & active_) != 0;
  }

  // Empty unless every active offset lies from `lowest` to `highest`.
  std::optional<Pattern> classify_offsets(const i32* offsets, u32 bytes, i64 lowest,
                                          i64 highest) const {
    const i64 first = offsets[0], last = offsets[kLanes - 1];
    if (active_ == kAllLanes && (last == first || last == first + (kLanes - 1) * bytes)) {
      const u32 stride = last == first ? 0 : bytes;
      Vector expected = *cast_to_vectors(&kLaneIds) * stride + static_cast<u32>(first),
             differences{};
      for (u32 i = 0; i < kVectorCount; ++i, expected += kVectorLanes * stride)
        differences |= cast_to_vectors(offsets)[i] ^ expected;
      if (extract_sign_bits(std::bit_cast<Vector>(differences != 0)) == 0) {
        if (first < lowest || last > highest) return std::nullopt;
        return stride == 0 ? LaneAddresses::uniform : LaneAddresses::consecutive;
      }
    }
    if (kOnlyRegular) return std::nullopt;
    lowest = select_max<i64>(lowest, INT32_MIN);
    highest = select_min<i64>(highest, INT32_MAX);
    const u32 start = lowest, span = highest - lowest;
    if (lowest > highest ||
        is_true_in_any_lane([&](u32 i) { return cast_to_vectors(offsets)[i] - start > span; }))
      return std::nullopt;
    return LaneAddresses::scattered;
  }

  bool try_transfer(std::byte* base, const i32* offsets, std::optional<Pattern> pattern,
                    bool is_lds) {
    if (!pattern) return false;
    if (wave_.counts != nullptr) [[unlikely]]
      count_traffic(wave_, access_, is_lds, active_);
    access_.transfer(wave_, op_, {base, offsets, active_, *pattern, is_lds});
    return true;
  }

  // The offsets from a base address at which the data lies in the first lane's mapping.
  struct Window {
    std::byte* host_base;
    i64 lowest, highest;
  };
  Window find_window(u64 base, const i32* offsets, u64 bytes) const {
    const Region& region = wave_.slice->find_region(op_, base + offsets[first_lane_]);
    const i64 lowest = region.address - base;
    if (region.bytes < bytes || (access_.writes_memory() && !region.writable))
      return {nullptr, 1, 0};
    return {region.host - lowest, lowest, static_cast<i64>(lowest + region.bytes - bytes)};
  }

  // Lane i's address is base + offsets[i], provided that the offset is from `lowest` to `highest`.
  bool try_mapping(u64 base, const i32* offsets, i64 lowest = INT32_MIN, i64 highest = INT32_MAX) {
    const Window window = find_window(base, offsets, access_.byte_count);
    return try_transfer(
        window.host_base, offsets,
        classify_offsets(offsets, access_.byte_count, select_max(lowest, window.lowest),
                         select_min(highest, window.highest)),
        false);
  }

  const i32* get_low_offsets() const { return reinterpret_cast<const i32*>(low_); }

  bool try_lds() {
    const i64 offset = access_.offset;
    return try_transfer(wave_.lds.data() + offset, get_low_offsets(),
                        classify_offsets(get_low_offsets(), access_.byte_count, -offset,
                                         std::ssize(wave_.lds) - offset - access_.byte_count),
                        true);
  }

  // The low dwords are unsigned, but serve as signed offsets while all have the same highest bit.
  bool try_global(u64 base) {
    const i64 shift = get_low_offsets()[first_lane_] < 0 ? i64{1} << 31 : 0;
    return try_mapping(base + 2 * shift + access_.offset, get_low_offsets(), -shift,
                       INT32_MAX - shift);
  }

  // For lanes on both sides of a multiple of 2 GiB.
  bool try_wide_offsets(u64 base) {
    if constexpr (kOnlyRegular) return false;
    const u64 first = join_dwords(low_[first_lane_], high_[first_lane_]);
    alignas(64) i32 offsets[kLanes], overflows[kLanes];
    for (u32 lane = 0; lane < kLanes; ++lane) {
      const u64 distance = join_dwords(low_[lane], high_[lane]) - first;
      offsets[lane] = static_cast<i32>(distance);
      overflows[lane] = (distance + 0x80000000) >> 32;
    }
    return !is_true_in_any_lane([&](u32 i) { return cast_to_vectors(overflows)[i] != 0; }) &&
           try_mapping(base + first + access_.offset, offsets);
  }

  // Private memory keeps each dword of all lanes together, so a wide access is several narrow ones.
  bool try_private_memory(u64 base, u32 offset) {
    const u32 bytes = select_min<u32>(access_.byte_count, 4),
              dwords = select_max(access_.byte_count / 4, 1);
    const auto is_irregular = [&](u32 i) {
      return ((cast_to_vectors(low_)[i] + offset) & (0xff000000 | (bytes - 1))) != 0;
    };
    if (access_.is_atomic || is_true_in_any_lane(is_irregular)) return false;
    alignas(64) i32 offsets[kLanes];
    for (u32 lane = 0; lane < kLanes; ++lane)
      offsets[lane] = swizzle_offset(low_[lane] + offset, lane, 4, kLanes);
    if (dwords == 1) return try_mapping(base, offsets);
    const Window window = find_window(base, offsets, (dwords - 1) * 4 * kLanes + 4);
    const auto pattern = classify_offsets(offsets, 4, window.lowest, window.highest);
    if (!pattern) return false;
    if (wave_.counts != nullptr) count_traffic(wave_, access_, false, active_);
    for (u32 dword = 0; dword < dwords; ++dword) {
      (access_.writes_memory() ? store_lanes<u32, 1>
                               : load_lanes<u32, 1>)(wave_, op_,
                                                     {window.host_base + dword * 4 * kLanes,
                                                      offsets, active_, *pattern, true, dword});
    }
    return true;
  }

  bool try_scratch() {
    return try_private_memory(wave_.read_scalar<u64>(access_.base),
                              access_.offset + wave_.read_scalar<u32>(access_.scalar_offset));
  }

  bool try_buffer() {
    if (access_.has_index) return false;
    const BufferDescriptor buffer(wave_.get_pointer(access_.base), wave_.slice->features);
    const u32 scalar_offset = wave_.read_scalar<u32>(access_.scalar_offset);
    const u64 base = buffer.base + scalar_offset;
    const i64 limit =
        buffer.get_offset_limit(buffer.adds_lane_id ? kLanes - 1 : 0, false, scalar_offset);
    if (!buffer.adds_lane_id)
      return !buffer.is_swizzled && try_mapping(base + access_.offset, get_low_offsets(), 0,
                                                limit - access_.offset - access_.byte_count);
    const bool is_private = buffer.is_swizzled && buffer.element_bytes == 4 &&
                            buffer.index_stride == kLanes && limit > UINT32_MAX;
    return is_private && try_private_memory(base, access_.offset);
  }

  Wave& wave_;
  const MicroOp& op_;
  const AccessOperands& access_;
  const u64 active_;
  const u32 first_lane_;
  const u32 *low_, *high_;
};

template <AddressSpace kSpace, u32 kLanes>
[[gnu::flatten, gnu::noinline]] void execute_irregular_access(Wave& wave, const MicroOp& op) {
  const u64 active = wave.read_mask(kExecOffset);
  if (active != 0 && !FastAccess<kLanes, false>(wave, op, active).template try_access<kSpace>())
    access_lane_by_lane(wave, op);
  KFDSIM_JUMP_TO(wave, op.get_next());
}

// Most accesses are of a whole wave, and consecutive or uniform. Code for just those takes half the
// time.
template <AddressSpace kSpace, u32 kLanes>
[[gnu::flatten]] void execute_access(Wave& wave, const MicroOp& op) {
  wave.faulting_op = &op;
  if (wave.has_all_lanes(kExecOffset) &&
      FastAccess<kLanes, true>(wave, op, ~u64{0} >> (64 - kLanes)).template try_access<kSpace>())
      [[likely]]
    KFDSIM_JUMP_TO(wave, op.get_next());
  [[clang::musttail]] return execute_irregular_access<kSpace, kLanes>(wave, op);
}

template <u32 kLanes>
void add_address_spaces(OperationTable& table) {
  constexpr Type kMask = isa::get_mask_type(kLanes);
  table.add_handler(Operation::access_global, execute_access<AddressSpace::global, kLanes>, kMask);
  table.add_handler(Operation::access_lds, execute_access<AddressSpace::lds, kLanes>, kMask);
  table.add_handler(Operation::access_scratch, execute_access<AddressSpace::scratch, kLanes>,
                    kMask);
  table.add_handler(Operation::access_flat, execute_access<AddressSpace::flat, kLanes>, kMask);
  table.add_handler(Operation::access_buffer, execute_access<AddressSpace::buffer, kLanes>, kMask);
}

template <typename Element, u32 kCount>
void add_load_and_store(OperationTable& table, Type type) {
  table.add_transfer(Operation::load, type, load_lanes<Element, kCount>);
  table.add_transfer(Operation::store, type, store_lanes<Element, kCount>);
}

}  // namespace

void add_memory_operations(OperationTable& table) {
  add_address_spaces<32>(table);
  add_address_spaces<64>(table);
  table.add_transfer(Operation::load, Type::i8, load_lanes<int8_t, 1>);
  table.add_transfer(Operation::load, Type::i16, load_lanes<int16_t, 1>);
  add_load_and_store<uint8_t, 1>(table, Type::u8);
  add_load_and_store<uint16_t, 1>(table, Type::u16);
  add_load_and_store<u32, 1>(table, Type::u32);
  add_load_and_store<u32, 2>(table, Type::u64);
  add_load_and_store<u32, 3>(table, Type::u96);
  add_load_and_store<u32, 4>(table, Type::u128);
}

}  // namespace kfdsim::sim::KFDSIM_VECTORS
