#include "sim/compute/workgroup.h"

#include <sys/mman.h>

#include <algorithm>
#include <format>

#include "sim/compute/symbols.h"
#include "sim/compute/translate/translate.h"
#include "sim/compute/wave_trace.h"

namespace kfdsim::sim {
namespace {

using isa::Feature;

// In micro-operations. Waves of one workgroup may spin on each other through LDS, undetectably.
constexpr int64_t kWaveQuantum = 4096;
// For the same reason, a workgroup counts as waiting once in this many time slices.
constexpr uint32_t kSlicesBeforeYield = 1024;

uint32_t get_initial_mode(const Launch& launch) {
  const uint32_t resources = launch.resources1;
  return extract_bits(resources, 12, 8) | (test_bit(resources, 21) ? mode::kDx10Clamp : 0) |
         (test_bit(resources, 23) ? mode::kIeee : 0) |
         (test_bit(resources, 26) ? mode::kFp16Overflow : 0);
}

// In small pages of its own, so that the host commits only the registers that a kernel uses.
std::unique_ptr<Wave, Unmap> allocate_wave() {
  void* pages = ::mmap(nullptr, sizeof(Wave), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  ::madvise(pages, sizeof(Wave), MADV_NOHUGEPAGE);
  return {new (pages) Wave, Unmap{sizeof(Wave)}};
}

// The block is fetched first, so that a failed fetch is reported as without a trace.
[[gnu::noinline]] void run_traced_instruction(Wave& wave, const MicroOp& first) {
  InstructionTrace trace(wave.slice->gpu, wave);
  first.handler(wave, first);
  trace.record_results();
}

}  // namespace

void Workgroup::assign_dispatch(const Launch& launch, TranslationCache& cache, uint64_t epoch,
                                uint32_t slot) {
  launch_ = &launch;
  cache_ = &cache;
  index_ = 0;
  id_ = {};
  for (size_t axis = 0; axis < 3; ++axis) workgroup_counts_[axis] = launch.count_workgroups(axis);
  // LDS is allocated in blocks, and only accesses past the last one are dropped.
  const size_t lds_bytes = align_up(launch.lds_bytes, 512);
  if (lds_.size() < lds_bytes / kVgprBytes) lds_.resize(lds_bytes / kVgprBytes);
  const uint32_t count = launch.count_workgroup_waves();
  while (waves_.size() < count) waves_.push_back(allocate_wave());
  id_register_count_ = cache.config.target.has_feature(Feature::packed_work_item_ids)
                           ? 1
                           : std::min(extract_bits(launch.resources2, 11, 2) + 1, 3U);
  for (uint32_t i = 0; i < count; ++i) {
    Wave& wave = *waves_[i];
    std::ranges::fill(wave.scalars, 0);
    wave.write_scalar(kAllLanesOffset, ~uint64_t{0});
    wave.write_scalar(get_sgpr_offset(Wave::kFirstLane), uint64_t{1});
    wave.operand_bases[0] = reinterpret_cast<uintptr_t>(&wave);
    wave.lane_group_count = launch.lanes / kLaneGroupSize;
    wave.slot = slot * count + i;
    wave.workgroup = &state_;
    wave.counts = launch.counts ? &counts : nullptr;
    wave.cache = &cache;
    wave.epoch = epoch;
    wave.lds = {reinterpret_cast<std::byte*>(lds_.data()), lds_bytes};
  }
}

void Workgroup::prepare_work_item_ids(std::array<uint32_t, 3> size) {
  const uint32_t lane_count = launch_->lanes, item_count = size[0] * size[1] * size[2];
  const bool is_packed = cache_->config.target.has_feature(Feature::packed_work_item_ids);
  const std::array<uint32_t, 5> key = {size[0], size[1], size[2], lane_count, id_register_count_};
  if (key == ids_key_) return;
  wave_count_ = (item_count + lane_count - 1) / lane_count;
  work_item_ids_.resize(wave_count_ * id_register_count_);
  ids_key_ = key;
  for (uint32_t item = 0; item < wave_count_ * lane_count; ++item) {
    const uint32_t wave = item / lane_count, lane = item % lane_count;
    const uint32_t x = item % size[0], y = item / size[0] % size[1], z = item / size[0] / size[1];
    const uint32_t ids[] = {is_packed ? x | y << 10 | z << 20 : x, y, z};
    for (uint32_t i = 0; i < id_register_count_; ++i)
      work_item_ids_[wave * id_register_count_ + i].lanes[lane] = ids[i];
    if (item < item_count) waves_[wave]->initial_exec = ~uint64_t{0} >> (63 - lane);
  }
}

[[gnu::always_inline]] inline void Workgroup::initialize_sgprs(
    Wave& wave, uint32_t wave_index, const std::array<uint32_t, 3>& id) const {
  const Launch& launch = *launch_;
  const isa::Target& target = cache_->config.target;
  std::memcpy(wave.scalars, launch.user_sgprs.data(), sizeof launch.user_sgprs);
  uint32_t* next = wave.scalars + launch.count_user_sgprs();
  for (size_t axis = 0; axis < 3; ++axis) {
    if (test_bit(launch.resources2, 7 + axis)) *next++ = id[axis];
  }
  if (test_bit(launch.resources2, 10)) {
    *next++ = wave_count_ | wave_index << 6 |
              (target.has_feature(Feature::workgroup_processors) ? wave_index << 20 : 0) |
              (wave_index == 0 ? 1U << 31 : 0);
  }
  const uint64_t scratch_offset = uint64_t{wave.slot} * launch.scratch.wave_bytes;
  if (test_bit(launch.resources2, 0) && !target.has_feature(Feature::architected_scratch))
    *next = scratch_offset;
  wave.write_scalar(get_flat_scratch_offset(target), launch.scratch.address + scratch_offset);
  if (target.has_feature(Feature::workgroup_ids_in_ttmps)) {
    uint32_t* ttmps = wave.scalars + isa::kFirstTtmp;
    ttmps[7] = extract_bits(id[1], 0, 16) | id[2] << 16;
    ttmps[8] = wave_index << 25;
    ttmps[9] = id[0];
  }
}

void Workgroup::start_waves(uint64_t index, uint32_t cu) {
  const Launch& launch = *launch_;
  const auto& [count_x, count_y, count_z] = workgroup_counts_;
  table_.clear_upper_state();
  // The divisions take as long as a short kernel.
  if (index == index_ + 1 && id_[0] + 1 < count_x) {
    ++id_[0];
  } else {
    id_ = {static_cast<uint32_t>(index % count_x), static_cast<uint32_t>(index / count_x % count_y),
           static_cast<uint32_t>(index / count_x / count_y)};
  }
  index_ = index;
  std::array<uint32_t, 3> size{}, id{};
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint64_t full_size = launch.workgroup_size[axis];
    size[axis] = std::min(full_size, launch.grid_size[axis] - id_[axis] * full_size);
    id[axis] = launch.first_workgroup[axis] + id_[axis];
  }
  prepare_work_item_ids(size);
  if (launch.counts) {
    counts = {};
    counts[Count::workgroups] = 1;
    counts[Count::waves] = wave_count_;
  }
  state_.barrier.member_count = wave_count_;
  state_.barrier.arrival_count = next_wave_ = unfinished_slice_count_ = 0;

  for (uint32_t i = 0; i < wave_count_; ++i) {
    Wave& wave = *waves_[i];
    wave.pc = launch.code_address;
    wave.mode = get_initial_mode(launch);
    wave.state = Wave::State::running;
    wave.poll_count = 0;
    wave.cu = cu;
    wave.awaited_barrier = nullptr;
    wave.next_wave = waves_[i + 1 < wave_count_ ? i + 1 : 0].get();
    wave.write_scalar(kExecOffset, wave.initial_exec);
    for (uint32_t n = 0; n < id_register_count_; ++n)
      wave.vectors[n] = work_item_ids_[i * id_register_count_ + n];
    initialize_sgprs(wave, i, id);
  }
}

int64_t Workgroup::run_wave(uint32_t index, TimeSlice& slice) {
  Wave& wave = *waves_[index];
  const bool is_traced = launch_->traced_workgroup == index_ && index == 0;
  // With a quantum, each block is one instruction and gets a budget of its own.
  const int64_t budget = launch_->quantum == 0 ? kWaveQuantum : 1;
  int64_t op_count = 0;
  uint32_t block_count = 0;
  do {
    const MicroOp& first = resume_wave(wave, slice, budget);
    if (is_traced) [[unlikely]] {
      run_traced_instruction(wave, first);
    } else {
      first.handler(wave, first);
    }
    op_count += budget - state_.running_wave->budget;
  } while (++block_count < launch_->quantum && wave.state == Wave::State::running);
  return op_count;
}

// Returns Progress::waiting when every wave is polling, blocked or ended for one round-robin pass.
[[gnu::flatten]] Workgroup::Progress Workgroup::run_waves(TimeSlice& slice, int64_t& budget) {
  bool has_polled = false;
  for (uint32_t idle_wave_count = 0; idle_wave_count < wave_count_;) {
    const uint32_t index = next_wave_;
    if (++next_wave_ == wave_count_) next_wave_ = 0;
    ++idle_wave_count;
    if (!can_run(index)) continue;
    budget -= run_wave(index, slice);
    if (is_finished()) return Progress::finished;
    if (state_.running_wave->state == Wave::State::polling) {
      has_polled = true;
    } else {
      idle_wave_count = 0;
    }
    if (budget <= 0)
      return has_polled || ++unfinished_slice_count_ % kSlicesBeforeYield == 0
                 ? Progress::waiting
                 : Progress::unfinished;
  }
  budget -= wave_count_;
  return Progress::waiting;
}

std::string Workgroup::format_fault_location(const GpuContext& gpu) const {
  const Wave& wave = *state_.running_wave;
  const bool was_fetching = wave.block == nullptr;
  const uint64_t address =
      was_fetching ? wave.pc : wave.block->address + wave.faulting_op->instruction_offset;
  const std::string kernel = symbolize_address(gpu.memory, launch_->code_address).function;
  const CodeLocation location = symbolize_address(gpu.memory, address);
  const std::string instruction =
      was_fetching ? "the instruction fetch"
                   : format_instruction_at(*gpu.spec.target, gpu.memory, address);
  if (location.function != kernel && location.offset != 0)
    return std::format("{} at offset {:#x} of {}, called by kernel {}", instruction,
                       location.offset, location.function, kernel);
  return std::format("{} at offset {:#x} of kernel {}", instruction,
                     location.offset != 0 ? location.offset : address - launch_->code_address,
                     kernel);
}

void Workgroup::run_with_fault_location(const GpuContext& gpu,
                                        const std::function<void()>& run) const {
  try {
    // Only the client's own pages can be unmapped meanwhile, and the GPU has them at the same
    // address.
    if (const auto address = catch_host_fault(run)) throw MemoryFault{*address};
  } catch (MemoryFault& fault) {
    fault.instruction_description = format_fault_location(gpu);
    throw;
  } catch (WaveError& error) {
    error.reason = format_fault_location(gpu) + ": " + error.reason;
    throw;
  }
}

}  // namespace kfdsim::sim
