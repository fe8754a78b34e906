// A resident workgroup: its waves and its LDS. One thread at a time runs it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "control/state/live_state.h"
#include "sim/compute/launch.h"
#include "sim/compute/operations/operation_table.h"
#include "sim/compute/wave/time_slice.h"
#include "sim/compute/wave/translation_cache.h"

namespace kfdsim::sim {

class Workgroup {
 public:
  enum class Progress : uint8_t {
    finished,
    unfinished,
    waiting,  // probably for another workgroup or for the host
  };

  // `slot` distinguishes it from the dispatch's other resident workgroups.
  void assign_dispatch(const Launch& launch, TranslationCache& cache, uint64_t epoch,
                       uint32_t slot);
  // Becomes the dispatch's workgroup `index`, counted along x first, on compute unit `cu`.
  void start_waves(uint64_t index, uint32_t cu);
  // Runs until `budget`, in micro-operations, is spent. Throws what they throw.
  Progress run_waves(TimeSlice& slice, int64_t& budget);

  // For a caller that schedules the waves itself. Runs one for its quantum, and returns the number
  // of micro-operations.
  int64_t run_wave(uint32_t index, TimeSlice& slice);
  bool can_run(uint32_t index) const { return waves_[index]->can_run(); }
  bool has_ended(uint32_t index) const { return waves_[index]->state == Wave::State::ended; }
  bool is_finished() const { return state_.barrier.member_count == 0; }

  uint32_t get_wave_count() const { return wave_count_; }
  uint32_t get_cu() const { return waves_[0]->cu; }
  Counts counts{};  // since its start, if the launch asks for them

  // Calls `run`, which runs waves of this workgroup, and adds the failing instruction's location to
  // a MemoryFault or WaveError that it throws.
  void run_with_fault_location(const GpuContext& gpu, const std::function<void()>& run) const;

 private:
  std::string format_fault_location(const GpuContext& gpu) const;
  void prepare_work_item_ids(std::array<uint32_t, 3> size);
  void initialize_sgprs(Wave& wave, uint32_t wave_index, const std::array<uint32_t, 3>& id) const;

  const OperationTable& table_ = OperationTable::get_instance();
  const Launch* launch_ = nullptr;
  TranslationCache* cache_ = nullptr;

  std::vector<std::unique_ptr<Wave, Unmap>> waves_;
  std::vector<VectorRegister> work_item_ids_;  // the initial values of each wave's first VGPRs
  std::vector<VectorRegister> lds_;
  WorkgroupState state_;
  std::array<uint32_t, 3> workgroup_counts_{};  // along each axis
  std::array<uint32_t, 3> id_{};
  uint64_t index_ = 0;
  std::array<uint32_t, 5>
      ids_key_{};  // the size, lane count and id_register_count_ of work_item_ids_
  uint32_t id_register_count_ = 0;
  uint32_t wave_count_ = 0, next_wave_ = 0;
  uint32_t unfinished_slice_count_ = 0;
};

}  // namespace kfdsim::sim
