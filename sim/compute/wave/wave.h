// The state of a running wave, and of the workgroup that it belongs to.
#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstring>
#include <span>

#include "sim/compute/ir/translation_block.h"
#include "sim/compute/wave/counts.h"
#include "sim/isa/instruction.h"

namespace kfdsim::sim {

class TranslationCache;
class TimeSlice;

// The MODE register.
namespace mode {
// Each has two bits for 32-bit floats, then two for the others. Of the denormal bits, the first
// keeps denormal inputs and the second denormal results.
inline constexpr uint32_t kRoundingShift = 0, kDenormalShift = 4;
inline constexpr uint32_t kDx10Clamp = 1U << 8, kIeee = 1U << 9, kFp16Overflow = 1U << 23;
inline constexpr uint32_t kGprIndexing = 1U << 27;
// Which operands are indexed. The hardware keeps this in M0; MODE's exception bits are unused here.
inline constexpr uint32_t kIndexedShift = 12;
}  // namespace mode

// A wave that polls memory may be waiting for one that has not started, so it yields after this.
inline constexpr uint32_t kPollsBeforeYield = 64;

// Counts arrivals, and releases its waiters by incrementing `phase`.
struct Barrier {
  uint32_t member_count = 0, arrival_count = 0;
  std::atomic<uint32_t> phase = 0;

  void release_if_complete() {
    if (arrival_count == 0 || arrival_count < member_count) return;
    arrival_count = 0;
    phase.store(phase.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }
};

// What the waves of a workgroup share.
struct WorkgroupState {
  Barrier barrier;
  Wave* running_wave = nullptr;
};

struct Wave {
  enum class State : uint8_t { running, polling, at_barrier, ended };
  // Scalar registers that no instruction can name.
  static constexpr uint32_t kDiscarded = 130, kFlatScratch = 132, kAllLanes = 134, kFirstLane = 136,
                            kScalarTemporaries = 138;
  // With the state after them, these fill whole pages. They are allocated from the last down, so
  // that most kernels touch only the page that they share with that state.
  static constexpr uint32_t kTemporaryCount = 41;
  // An operand is at most 32 registers wide, so no register number can reach past the end.
  static constexpr uint32_t kVectorRegisterCount = 512 + 32;

  VectorRegister temporaries[kTemporaryCount];
  VectorRegister unmasked_result[2];  // of an operation under a partial EXEC, before it is blended
  uint32_t scalars[256];
  uint64_t pc;  // at the start of the current block
  // What an OperandOffset is added to, by its highest bit: this wave's address, and that of the
  // current block's constants less kConstantBase.
  uintptr_t operand_bases[2];
  uint32_t mode;
  uint32_t lane_group_count;  // 1 or 2
  State state;
  uint32_t poll_count;
  const Barrier* awaited_barrier;
  uint32_t awaited_phase;
  uint32_t slot;  // among the dispatch's resident waves
  uint32_t cu;
  WorkgroupState* workgroup;
  Wave* next_wave;  // of its workgroup, in a circular list
  std::span<std::byte> lds;
  Counts* counts;  // null unless counting is on
  TimeSlice* slice;
  TranslationCache* cache;
  uint64_t epoch;
  const TranslationBlock* block;  // null while the next one is fetched
  int64_t budget;                 // in micro-operations
  const MicroOp* faulting_op;     // the last one that could fail

  uint64_t initial_exec;
  alignas(kVgprBytes) VectorRegister vectors[kVectorRegisterCount];

  template <typename T = uint32_t>
  T* get_pointer(OperandOffset offset) {
    return reinterpret_cast<T*>(operand_bases[offset / kConstantBase] + offset);
  }
  // For an offset that is never a constant's.
  template <typename T = uint32_t>
  T* get_register_pointer(OperandOffset offset) {
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(this) + offset);
  }

  template <typename T>
  T read_scalar(OperandOffset offset) {
    // By dwords, since one wide load would wait for two narrow stores to retire.
    const volatile uint32_t* words = get_pointer(offset);
    return static_cast<T>(sizeof(T) == 8 ? join_dwords(words[0], words[1]) : words[0]);
  }
  template <typename T>
  void write_scalar(OperandOffset offset, T value) {
    std::memcpy(get_register_pointer<std::byte>(offset), &value, sizeof value);
  }

  uint32_t get_lane_count() const { return lane_group_count * kLaneGroupSize; }
  uint64_t read_mask(OperandOffset offset) {
    return read_scalar<uint64_t>(offset) & (lane_group_count == 2 ? ~uint64_t{0} : ~uint32_t{0});
  }
  bool has_all_lanes(OperandOffset mask) {
    const uint32_t* words = get_register_pointer(mask);
    return (words[0] & words[size_t{lane_group_count} - 1]) == ~uint32_t{0};
  }
  bool can_run() const {
    if (state != State::at_barrier) return state != State::ended;
    return awaited_barrier == nullptr ||
           awaited_barrier->phase.load(std::memory_order_acquire) != awaited_phase;
  }
  uint32_t& get_scc() { return scalars[isa::kScc]; }
};

static_assert(offsetof(Wave, vectors) % 4096 == 0);

constexpr OperandOffset get_sgpr_offset(uint32_t index) {
  return offsetof(Wave, scalars) + 4 * index;
}
constexpr OperandOffset get_vgpr_offset(isa::Operand operand) {
  return offsetof(Wave, vectors) + kVgprBytes * (operand - isa::kFirstVgpr);
}
inline constexpr OperandOffset kExecOffset = get_sgpr_offset(isa::kExec);
inline constexpr OperandOffset kAllLanesOffset = get_sgpr_offset(Wave::kAllLanes);

constexpr OperandOffset get_flat_scratch_offset(const isa::Target& target) {
  return get_sgpr_offset(target.has_feature(isa::Feature::flat_scratch_sgprs) ? isa::kFlatScratch
                                                                              : Wave::kFlatScratch);
}

template <typename Visit>
[[gnu::always_inline]] inline void for_each_lane(uint64_t mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

inline uint32_t find_first_active_lane(Wave& wave) {
  const uint64_t active = wave.read_mask(kExecOffset);
  return active == 0 ? 0 : std::countr_zero(active);
}

}  // namespace kfdsim::sim
