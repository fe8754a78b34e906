// Atomics in every address space.
#include "sim/memory/atomics.h"

#include "sim/compute/operations/floats.h"
#include "sim/compute/wave/time_slice.h"

namespace kfdsim::sim {
namespace {

using namespace floats;

template <typename Word>
Word get_lane_value(const u32* words, u32 lane) {
  return sizeof(Word) == 4 ? words[lane] : join_dwords(words[lane], words[kMaxLanes + lane]);
}

// Like the hardware, this ignores the address bits below the word's size.
template <typename Word>
Word& get_word_reference(const LaneAddresses& lanes, u32 lane) {
  return *reinterpret_cast<Word*>(reinterpret_cast<uintptr_t>(lanes.get_address(lane)) &
                                  ~(sizeof(Word) - 1));
}

// `change` may be called more than once.
template <typename Word, typename Change>
void update_word(Word& word, bool is_exclusive, Change change) {
  if (is_exclusive) {
    word = change(word);
    return;
  }
  const std::atomic_ref shared(word);
  Word old = shared.load(std::memory_order_relaxed);
  while (!shared.compare_exchange_weak(old, change(old))) {
  }
}

// Two threads that contend for a few cache lines are several times slower than one. So a thread
// backs off from a page that another has just used. Correctness does not depend on it.
void back_off_if_contended(const std::byte* address, const TimeSlice* self) {
  struct alignas(64) LastUse {
    std::atomic<uintptr_t> page;
    std::atomic<const TimeSlice*> slice;
    std::atomic<u64> cycle;
  };
  static std::array<LastUse, 61> uses;
  constexpr u64 kBusyCycles = 2000, kWaitCycles = 8000, kMaxWaits = 32;
  constexpr auto kRelaxed = std::memory_order_relaxed;
  const uintptr_t page = reinterpret_cast<uintptr_t>(address) / 4096;
  LastUse& use = uses[page % uses.size()];
  for (u32 waits = 0;
       waits < kMaxWaits && use.page.load(kRelaxed) == page && use.slice.load(kRelaxed) != self;
       ++waits) {
    const u64 last = use.cycle.load(kRelaxed), now = __builtin_ia32_rdtsc();
    if (now - last > kBusyCycles) break;
    while (__builtin_ia32_rdtsc() - now < kWaitCycles) __builtin_ia32_pause();
  }
  use.page.store(page, kRelaxed);
  use.slice.store(self, kRelaxed);
  use.cycle.store(__builtin_ia32_rdtsc(), kRelaxed);
}

template <typename Word, auto kChange, bool kIsSum = false>
void apply_atomic(Wave& wave, const MicroOp& op, const LaneAddresses& lanes) {
  const u32* operands = wave.get_pointer(op.access.data);
  const u32* comparands = wave.get_pointer(op.access.comparand);
  Word previous[kMaxLanes];
  const auto change = [&](u32 lane, Word old) -> Word {
    previous[lane] = old;
    return kChange(old, get_lane_value<Word>(operands, lane),
                   get_lane_value<Word>(comparands, lane));
  };
  if (lanes.pattern == LaneAddresses::uniform) {
    update_word(get_word_reference<Word>(lanes, 0), lanes.is_exclusive, [&](Word value) {
      for (u32 lane = 0; lane < wave.get_lane_count(); ++lane) value = change(lane, value);
      return value;
    });
  } else if (lanes.is_exclusive) {
    for_each_lane(lanes.active, [&](u32 lane) {
      get_word_reference<Word>(lanes, lane) = change(lane, get_word_reference<Word>(lanes, lane));
    });
  } else {
    if (std::popcount(lanes.active) > 8)
      back_off_if_contended(lanes.get_address(std::countr_zero(lanes.active)), wave.slice);
    // Fetching all the lines at once is far quicker than waiting for each in turn.
    for_each_lane(lanes.active, [&](u32 lane) {
      __asm__("prefetchw (%0)" : : "r"(lanes.get_address(lane)));
    });
    for_each_lane(lanes.active, [&](u32 lane) {
      Word& word = get_word_reference<Word>(lanes, lane);
      if constexpr (kIsSum) {
        previous[lane] = std::atomic_ref(word).fetch_add(get_lane_value<Word>(operands, lane));
      } else {
        update_word(word, false, [&](Word old) { return change(lane, old); });
      }
    });
  }
  if (op.access.result == kNoRegister) return;
  u32* result = wave.get_register_pointer(op.access.result);
  for_each_lane(lanes.active, [&](u32 lane) {
    result[lane] = previous[lane];
    if constexpr (sizeof(Word) == 8) result[kMaxLanes + lane] = previous[lane] >> 32;
  });
}

template <typename Word, Atomic kOperation>
constexpr Transfer kInteger = apply_atomic<
    Word, [](Word old, Word a, Word b) { return *compute_atomic_result(kOperation, old, a, b); },
    kOperation == Atomic::add>;

void defer_atomic_add(Wave& wave, const MicroOp& op, const LaneAddresses& lanes) {
  if (lanes.is_exclusive || lanes.pattern == LaneAddresses::uniform ||
      std::popcount(lanes.active) <= 8)
    return kInteger<u32, Atomic::add>(wave, op, lanes);
  const u32* amounts = wave.get_pointer(op.access.data);
  DeferredAtomicAdds& sums = wave.slice->deferred_adds;
  for_each_lane(lanes.active, [&](u32 lane) {
    sums.add_to_word(get_word_reference<u32>(lanes, lane), amounts[lane]);
  });
}

template <typename T, auto kChange, typename Word = typename Layout<T>::Bits>
constexpr Transfer kFloat = apply_atomic<Word, [](Word old, Word a, Word) {
  return get_bits(kChange(make_float<T>(old), make_float<T>(a)));
}>;

template <SmallFloat kFormat>
u32 add_float_pairs(u32 old, u32 a, u32) {
  const auto add = [&](u32 shift) {
    return narrow_float<kFormat>(widen_float<kFormat>(old >> shift) +
                                 widen_float<kFormat>(a >> shift));
  };
  return integers::pack_halves(add(0), add(16));
}

template <typename T, typename Float>
void add_atomics_for_width(OperationTable& table) {
  using enum Operation;
  constexpr Type kUnsigned = kType<T>, kSigned = kType<std::make_signed_t<T>>, kReal = kType<Float>;
  table.add_transfer(atomic_swap, kUnsigned, kInteger<T, Atomic::swap>);
  table.add_transfer(atomic_cmpswap, kUnsigned, kInteger<T, Atomic::compare_swap>);
  table.add_transfer(atomic_add, kUnsigned, kInteger<T, Atomic::add>);
  table.add_transfer(atomic_sub, kUnsigned, kInteger<T, Atomic::subtract>);
  table.add_transfer(atomic_min, kSigned, kInteger<T, Atomic::signed_min>);
  table.add_transfer(atomic_min, kUnsigned, kInteger<T, Atomic::unsigned_min>);
  table.add_transfer(atomic_max, kSigned, kInteger<T, Atomic::signed_max>);
  table.add_transfer(atomic_max, kUnsigned, kInteger<T, Atomic::unsigned_max>);
  table.add_transfer(atomic_and, kUnsigned, kInteger<T, Atomic::bit_and>);
  table.add_transfer(atomic_or, kUnsigned, kInteger<T, Atomic::bit_or>);
  table.add_transfer(atomic_xor, kUnsigned, kInteger<T, Atomic::bit_xor>);
  table.add_transfer(atomic_inc, kUnsigned, kInteger<T, Atomic::increment>);
  table.add_transfer(atomic_dec, kUnsigned, kInteger<T, Atomic::decrement>);
  table.add_transfer(atomic_rsub, kUnsigned,
                     apply_atomic<T, [](T old, T a, T) { return a - old; }>);
  table.add_transfer(atomic_mskor, kUnsigned,
                     apply_atomic<T, [](T old, T a, T b) { return (old & ~a) | b; }>);
  table.add_transfer(atomic_add, kReal, kFloat<Float, integers::add_values<Float>>);
  table.add_transfer(atomic_min, kReal, kFloat<Float, select_min_number<Float>>);
  table.add_transfer(atomic_max, kReal, kFloat<Float, select_max_number<Float>>);
  table.add_transfer(atomic_cmpswap, kReal, apply_atomic<T, [](T old, T a, T b) {
                       return make_float<Float>(old) == make_float<Float>(b) ? a : old;
                     }>);
}

}  // namespace

void add_atomic_operations(OperationTable& table) {
  using enum Operation;
  add_atomics_for_width<u32, float>(table);
  add_atomics_for_width<u64, double>(table);
  table.add_transfer(deferred_atomic_add, Type::u32, defer_atomic_add);
  table.add_transfer(atomic_sub_clamp, Type::u32,
                     apply_atomic<u32, [](u32 old, u32 a, u32) { return old < a ? 0 : old - a; }>);
  table.add_transfer(
      atomic_cond_sub, Type::u32,
      apply_atomic<u32, [](u32 old, u32 a, u32) { return old < a ? old : old - a; }>);
  table.add_transfer(
      atomic_wrap, Type::u32,
      apply_atomic<u32, [](u32 old, u32 a, u32 b) { return old < a ? old + b : old - a; }>);
  table.add_transfer(atomic_add, Type::f16x2, apply_atomic<u32, add_float_pairs<kHalf>>);
  table.add_transfer(atomic_add, Type::bf16x2, apply_atomic<u32, add_float_pairs<kBfloat16>>);
}

}  // namespace kfdsim::sim
