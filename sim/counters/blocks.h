// The performance counter blocks of each target, and the events in them that are simulated.
//
// Blocks, registers and limits are from aqlprofile (b91ccd7) and Linux's gc_10_3_0_offset.h, and
// event numbers from rocprofiler-sdk's counter_defs.yaml (8ab1ed7). Where those give no number for
// a target, it has no row here.
#pragma once

#include <array>
#include <string_view>

#include "sim/compute/wave/counts.h"

namespace kfdsim::sim {

struct CounterBlock {
  // The hardware unit that has one instance of the block.
  enum Scope : uint8_t { gpu, engine, cu_pair, cu, channel };
  static constexpr uint32_t kMaxCounters = 8;

  char name[8];
  uint8_t first_generation, last_generation;
  Scope scope;
  // For each counter: its select register, and the register with the low half of its value.
  std::array<uint16_t, kMaxCounters> selects, values;
  int8_t high_offset = 1;  // 0 where a value has only 32 bits

  constexpr bool is_in_generation(uint32_t generation) const {
    return first_generation <= generation && generation <= last_generation;
  }
};

inline constexpr CounterBlock kCounterBlocks[] = {
    {"GRBM", 8, 12, CounterBlock::gpu, {0xd840, 0xd841}, {0xd040, 0xd043}},
    {"CPC", 8, 12, CounterBlock::gpu, {0xd809, 0xd803}, {0xd006, 0xd004}},
    {"CPF", 8, 12, CounterBlock::gpu, {0xd807, 0xd805}, {0xd00a, 0xd008}},
    {"SPI",
     8,
     12,
     CounterBlock::engine,
     {0xd980, 0xd981, 0xd982, 0xd983, 0xd988, 0xd989},
     {0xd181, 0xd183, 0xd185, 0xd187, 0xd189, 0xd18b},
     -1},
    {"SQ",
     8,
     10,
     CounterBlock::engine,
     {0xd9c0, 0xd9c1, 0xd9c2, 0xd9c3, 0xd9c4, 0xd9c5, 0xd9c6, 0xd9c7},
     {0xd1c0, 0xd1c2, 0xd1c4, 0xd1c6, 0xd1c8, 0xd1ca, 0xd1cc, 0xd1ce}},
    {"SQ",
     11,
     12,
     CounterBlock::cu_pair,
     {0xd9c0, 0xd9c2, 0xd9c4, 0xd9c6, 0xd9c8, 0xd9ca, 0xd9cc, 0xd9ce},
     {0xd1c0, 0xd1c2, 0xd1c4, 0xd1c6, 0xd1c8, 0xd1ca, 0xd1cc, 0xd1ce},
     0},
    {"TA", 8, 12, CounterBlock::cu, {0xdac0, 0xdac2}, {0xd2c0, 0xd2c2}},
    {"TD", 8, 12, CounterBlock::cu, {0xdb00, 0xdb02}, {0xd300, 0xd302}},
    {"TCP",
     8,
     12,
     CounterBlock::cu,
     {0xdb40, 0xdb42, 0xdb44, 0xdb45},
     {0xd340, 0xd342, 0xd344, 0xd346}},
    {"TCC",
     8,
     9,
     CounterBlock::channel,
     {0xdb80, 0xdb82, 0xdb84, 0xdb85},
     {0xd380, 0xd382, 0xd384, 0xd386}},
    {"GL2C",
     10,
     12,
     CounterBlock::channel,
     {0xdb80, 0xdb82, 0xdb84, 0xdb85},
     {0xd380, 0xd382, 0xd384, 0xd386}},
};

struct CounterEvent {
  static constexpr uint16_t kNone = 0xffff;

  char name[28];                // starts with its block's
  std::array<Count, 2> summed;  // Count::kinds for none
  // On each of kEventColumns, and last on every other target.
  std::array<uint16_t, 7> numbers;
};

inline constexpr char kEventColumns[][24] = {
    "gfx900 gfx904 gfx906", "gfx908", "gfx90a", "gfx942", "gfx1010 gfx1011 gfx1030", "gfx1100"};

inline constexpr auto kCounterEvents = [] {
  using enum Count;
  constexpr uint16_t x = CounterEvent::kNone;
  return std::to_array<CounterEvent>({
      {"GRBM_COUNT", {elapsed_ns, kind_count}, {0, 0, 0, 0, 0, 0, 0}},
      {"GRBM_GUI_ACTIVE", {busy_ns, kind_count}, {2, 2, 2, 2, 2, 2, 2}},
      {"SPI_CSN_NUM_THREADGROUPS", {workgroups, kind_count}, {x, x, 49, 49, x, x, x}},
      {"SPI_CSN_WAVE", {waves, kind_count}, {x, x, 52, 52, x, x, x}},
      {"SQ_WAVES", {waves, kind_count}, {4, 4, 4, 4, 4, 4, x}},
      {"SQ_INSTS", {instructions, kind_count}, {x, x, 25, 25, x, x, x}},
      {"SQ_INSTS_VALU", {valu, matrix}, {26, 26, 26, 26, 64, 62, x}},
      {"SQ_INSTS_MFMA", {matrix, kind_count}, {x, x, 52, 56, x, x, x}},
      {"SQ_INSTS_VMEM_WR", {vmem_write, kind_count}, {27, 28, 53, 57, x, x, x}},
      {"SQ_INSTS_VMEM_RD", {vmem_read, kind_count}, {28, 29, 54, 58, x, x, x}},
      {"SQ_INSTS_VMEM", {vmem_read, vmem_write}, {x, x, 55, 59, x, x, x}},
      {"SQ_INSTS_SALU", {salu, kind_count}, {30, 31, 56, 60, 60, 58, x}},
      {"SQ_INSTS_SMEM", {smem, kind_count}, {31, 32, 57, 61, 61, 59, x}},
      {"SQ_INSTS_LDS", {lds, kind_count}, {34, 35, 60, 65, 59, 57, x}},
      {"SQ_INSTS_BRANCH", {branch, kind_count}, {x, x, 64, 69, x, x, x}},
      {"SQ_INSTS_SENDMSG", {message, kind_count}, {x, x, 65, 70, x, x, x}},
  });
}();

// kNone where the block or the target does not have it.
constexpr uint16_t find_event_number(const CounterEvent& event, const CounterBlock& block,
                                     std::string_view target) {
  const std::string_view name = event.name;
  if (name.substr(0, name.find('_')) != block.name) return CounterEvent::kNone;
  size_t column = 0;
  while (column < std::size(kEventColumns) &&
         std::string_view(kEventColumns[column]).find(target) == std::string_view::npos)
    ++column;
  return event.numbers[column];
}

}  // namespace kfdsim::sim
