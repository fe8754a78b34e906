// Moving data between registers and memory that has been located.
#pragma once

#include "sim/compute/operations/lanes/lanes.h"

namespace kfdsim::sim::KFDSIM_VECTORS {

// What one lane moves. GPU addresses need not be aligned.
template <typename Element, u32 kCount>
struct [[gnu::packed, gnu::may_alias]] Item {
  Element parts[kCount];
};

// Other threads must see all of a lane's 64 or 128 bits change at once. A compiler may split or
// repeat a plain access, so these are volatile ones of a whole number of lanes.
template <typename Data>
inline constexpr bool kNeedsSingleCopy = sizeof(Data) == 8 || sizeof(Data) == 16;

template <size_t kBytes>
struct Bytes {
  using Type [[gnu::vector_size(kBytes), gnu::aligned(1), gnu::may_alias]] = u32;
};

template <u32 kItems = 1, typename Data>
void move_items(Data* to, const Data* from) {
  if constexpr (kNeedsSingleCopy<Data>) {
    using Chunk = typename Bytes<std::min(kItems * sizeof(Data), size_t{4} * kVectorLanes)>::Type;
#pragma GCC unroll 32
    for (u32 i = 0; i < kItems * sizeof(Data) / sizeof(Chunk); ++i)
      reinterpret_cast<volatile Chunk*>(to)[i] = reinterpret_cast<const volatile Chunk*>(from)[i];
  } else {
    for (u32 i = 0; i < kItems; ++i) to[i] = from[i];
  }
}

// Later waves access what follows, but too slowly for the CPU's prefetcher to detect the stream.
template <bool kToWrite, typename Data>
void prefetch_next_items(const Data* items) {
  constexpr size_t kDistance = 2048, kLine = 64;
  for (size_t byte = 0; byte < kLaneGroupSize * sizeof(Data); byte += kLine)
    __builtin_prefetch(reinterpret_cast<const std::byte*>(items) + kDistance + byte, kToWrite);
}

template <typename Element, u32 kCount>
[[gnu::flatten]] void load_lanes(Wave& wave, const MicroOp& op, const LaneAddresses& lanes) {
  using Data = Item<Element, kCount>;
  u32* registers = wave.get_register_pointer(op.access.result) + lanes.first_register * kMaxLanes;
  const std::byte* base = lanes.base;
  const std::byte* first = lanes.get_address(0);
  // Read once, since another thread may be changing it.
  Data uniform_item{};
  if (lanes.pattern == LaneAddresses::uniform)
    move_items(&uniform_item, reinterpret_cast<const Data*>(first));
  const size_t lane_group_count = wave.lane_group_count;
  for (size_t group = 0; group < lane_group_count; ++group) {
    const u32 active = lanes.active >> 32 * group;
    const i32* offsets = lanes.offsets + group * kLaneGroupSize;
    const auto get_item = [&](u32 lane) {
      return reinterpret_cast<const Data*>(base + offsets[lane]);
    };
    u32* group_lanes = registers + group * kLaneGroupSize;
    const auto store_parts = [&](auto get) {
#pragma GCC ivdep
      for (size_t lane = 0; lane < kLaneGroupSize; ++lane) {
        for (u32 part = 0; part < kCount; ++part) {
          group_lanes[part * kMaxLanes + lane] =
              get(lane).parts[part];  // NOLINT(bugprone-signed-char-misuse)
        }
      }
    };
    alignas(64) Data copies[kLaneGroupSize];
    if (lanes.pattern == LaneAddresses::consecutive) {
      const Data* items = reinterpret_cast<const Data*>(first) + group * kLaneGroupSize;
      if (!lanes.is_exclusive) prefetch_next_items<false>(items);
      if constexpr (kNeedsSingleCopy<Data>)
        move_items<kLaneGroupSize>(copies, std::exchange(items, copies));
      store_parts([&](size_t lane) -> const Data& { return items[lane]; });
    } else if (lanes.pattern == LaneAddresses::uniform) {
      store_parts([&](size_t) -> const Data& { return uniform_item; });
    } else if (active == ~0U && kCount > 1) {
#pragma GCC unroll 32
      for (u32 lane = 0; lane < kLaneGroupSize; ++lane) move_items(&copies[lane], get_item(lane));
      store_parts([&](size_t lane) -> const Data& { return copies[lane]; });
    } else if (active == ~0U) {
#pragma GCC unroll 32
      for (u32 lane = 0; lane < kLaneGroupSize; ++lane)
        group_lanes[lane] = get_item(lane)->parts[0];  // NOLINT(bugprone-signed-char-misuse)
    } else {
      for_each_lane(active, [&](u32 lane) {
        Data value;
        move_items(&value, get_item(lane));
        for (u32 part = 0; part < kCount; ++part)
          group_lanes[part * kMaxLanes + lane] =
              value.parts[part];  // NOLINT(bugprone-signed-char-misuse)
      });
    }
  }
}

template <typename Element, u32 kCount>
[[gnu::flatten]] void store_lanes(Wave& wave, const MicroOp& op, const LaneAddresses& lanes) {
  using Data = Item<Element, kCount>;
  const u32* __restrict registers =
      wave.get_pointer(op.access.data) + lanes.first_register * kMaxLanes;
  std::byte* base = lanes.base;
  const i32* offsets = lanes.offsets;
  const auto fill_item = [&](Data& item, size_t lane) {
    for (u32 part = 0; part < kCount; ++part) item.parts[part] = registers[part * kMaxLanes + lane];
  };
  const auto store_lane = [&](size_t lane) {
    Data item;
    fill_item(item, lane);
    move_items(reinterpret_cast<Data*>(base + offsets[lane]), &item);
  };
  if (lanes.pattern == LaneAddresses::uniform) return store_lane(wave.get_lane_count() - 1);
  const size_t lane_group_count = wave.lane_group_count;
  for (size_t first = 0; first < lane_group_count * kLaneGroupSize; first += kLaneGroupSize) {
    const u32 active = lanes.active >> first;
    const auto fill_items = [&](Data* items) {
#pragma GCC ivdep
      for (size_t lane = 0; lane < kLaneGroupSize; ++lane) fill_item(items[lane], first + lane);
    };
    alignas(64) Data copies[kLaneGroupSize];
    if (lanes.pattern == LaneAddresses::consecutive) {
      Data* items = reinterpret_cast<Data*>(lanes.get_address(0)) + first;
      if (!lanes.is_exclusive) prefetch_next_items<true>(items);
      fill_items(kNeedsSingleCopy<Data> ? copies : items);
      if constexpr (kNeedsSingleCopy<Data>) move_items<kLaneGroupSize>(items, copies);
    } else if (active == ~0U && kNeedsSingleCopy<Data>) {
      fill_items(copies);
#pragma GCC unroll 8
      for (size_t lane = 0; lane < kLaneGroupSize; ++lane)
        move_items(reinterpret_cast<Data*>(base + offsets[first + lane]), &copies[lane]);
    } else if (active == ~0U) {
#pragma GCC unroll 8
      for (size_t lane = 0; lane < kLaneGroupSize; ++lane) store_lane(first + lane);
    } else {
      for_each_lane(active, [&](u32 lane) { store_lane(first + lane); });
    }
  }
}

}  // namespace kfdsim::sim::KFDSIM_VECTORS
