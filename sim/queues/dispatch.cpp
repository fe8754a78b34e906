#include "sim/queues/dispatch.h"

#include <format>

#include "sim/compute/dispatch.h"
#include "sim/compute/symbols.h"
#include "sim/compute/wave_trace.h"
#include "sim/compute/worker_pool.h"
#include "sim/counters/counter_log.h"
#include "sim/queues/counter_registers.h"
#include "sim/support/clock.h"

namespace kfdsim::sim {
namespace {

// Waking a worker takes as long as running this many of the shortest waves.
constexpr uint64_t kMinWavesForWorkers = 256;

void validate_launch(const GpuSpec& gpu, const Launch& launch) {
  const auto& size = launch.workgroup_size;
  if (launch.count_workgroup_items() == 0 ||
      launch.count_workgroup_items() > Launch::kMaxWorkgroupItems) {
    throw QueueError{QueueError::bad_workgroup_size,
                     std::format("invalid workgroup size: {}x{}x{}", size[0], size[1], size[2])};
  }
  if (launch.lds_bytes > gpu.lds_bytes) {
    throw QueueError{QueueError::bad_group_segment,
                     std::format("the LDS size of {} bytes exceeds the maximum of {}",
                                 launch.lds_bytes, gpu.lds_bytes)};
  }
  if (__uint128_t{launch.count_workgroups(0)} * launch.count_workgroups(1) *
          launch.count_workgroups(2) >
      INT64_MAX / Launch::kMaxWorkgroupItems) {
    throw QueueError{
        QueueError::bad_dimensions,
        std::format("workgroup count {}x{}x{} exceeds the maximum of {}",
                    launch.count_workgroups(0), launch.count_workgroups(1),
                    launch.count_workgroups(2), INT64_MAX / Launch::kMaxWorkgroupItems)};
  }
}

void record_counts(QueueContext& queue) {
  Counts counts = queue.dispatch->sum_counts();
  counts[Count::busy_ns] = read_clock_ns() - queue.dispatch_start_ns;
  if (queue.counters.is_counting())
    queue.counters.add_counts(queue.dispatch->get_counts_by_cu(), counts[Count::busy_ns]);
  if (!is_counter_log_enabled()) return;
  log_counts(get_settings().counters_file, queue.gpu.gpu_id, queue.id,
             symbolize_address(queue.memory, queue.dispatch->get_launch().code_address).function,
             counts);
}

}  // namespace

Launch::Scratch decode_scratch_size(const GpuSpec& gpu, uint64_t address, uint32_t ring_size) {
  // The wave count is per XCC, and from gfx11 on per shader engine.
  const bool by_engine = gpu.gfx_major >= 11;
  return {
      .address = address,
      .wave_bytes = extract_bits(ring_size, 12, by_engine ? 18 : 13) * (by_engine ? 256 : 1024),
      .waves = extract_bits(ring_size, 0, 12) * gpu.num_xcc * (by_engine ? gpu.shader_engines : 1)};
}

void start_dispatch(QueueContext& queue, Launch launch) {
  const auto& [grid, size] = std::pair(launch.grid_size, launch.workgroup_size);
  if (is_tracing()) {
    queue.trace_packet("kernel={} grid={}x{}x{} workgroup={}x{}x{} wave={} lds={} scratch={}",
                       symbolize_address(queue.memory, launch.code_address).function, grid[0],
                       grid[1], grid[2], size[0], size[1], size[2], launch.lanes, launch.lds_bytes,
                       launch.scratch.wave_bytes / launch.lanes);
  }
  validate_launch(queue.gpu, launch);
  if (std::ranges::count(grid, 0) != 0) return;
  if (queue.gpu.target == nullptr) {
    throw QueueError{QueueError::illegal_instruction,
                     "this gfx target's instruction set is not simulated; set instruction_set in "
                     "the config to one that is"};
  }
  if (launch.scratch.wave_bytes != 0 && launch.scratch.waves < launch.count_workgroup_waves())
    throw_packet_error("scratch holds {} waves, but a workgroup needs {}", launch.scratch.waves,
                       launch.count_workgroup_waves());
  select_traced_workgroup(queue.device, launch);
  launch.counts = queue.counters.is_counting() || is_counter_log_enabled();
  if (launch.counts) queue.dispatch_start_ns = read_clock_ns();
  queue.dispatch =
      std::make_shared<Dispatch>(queue.device, launch, queue.workers.get_thread_count());
  if (queue.dispatch->count_waves() >= kMinWavesForWorkers)
    queue.workers.offer_dispatch(queue.dispatch);
}

PacketStatus continue_dispatch(QueueContext& queue) {
  if (!queue.dispatch) return PacketStatus::done;
  const uint64_t start_ns = read_clock_ns();
  const bool worked = queue.dispatch->run_time_slice(false);
  queue.kernel_ns += read_clock_ns() - start_ns;
  try {
    if (!queue.dispatch->is_finished()) {
      queue.workers.offer_dispatch(queue.dispatch);
      return worked ? PacketStatus::partly_done : PacketStatus::blocked;
    }
  } catch (const WaveError& error) {
    throw QueueError{
        error.kind == WaveError::trap ? QueueError::trap : QueueError::illegal_instruction,
        error.reason};
  }
  if (queue.dispatch->get_launch().counts) record_counts(queue);
  queue.dispatch.reset();
  return PacketStatus::done;
}

}  // namespace kfdsim::sim
