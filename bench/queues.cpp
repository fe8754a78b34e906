// How fast the simulated queues are on the real HSA runtime, each against a baseline of the same
// run. It starts itself under `kfdsim run`.

#include <algorithm>
#include <deque>
#include <format>
#include <random>

#include "bench/report.h"
#include "tests/clients/hsa_support.h"

namespace kfdsim::test {
namespace {

using namespace std::chrono_literals;
using bench::Goal;
using bench::measure_seconds;
using bench::report_goal;

void measure_copy_speed(const Hsa& hsa) {
  constexpr size_t kBytes = size_t{64} << 20;
  const Agent& gpu = hsa.gpus[0];
  uint8_t* host = Hsa::allocate_memory(hsa.cpu, kBytes, hsa.gpus);
  uint8_t* vram = Hsa::allocate_memory(gpu, kBytes);
  std::fill_n(host, kBytes, 1);
  std::vector<uint8_t> from(kBytes, 1), to(kBytes, 2);
  const auto compare_with_memcpy = [&](const char* name, const auto& transfer) {
    const auto [simulated, baseline] = bench::compare_alternately(
        21, [&] { return measure_seconds(transfer); },
        [&] { return measure_seconds([&] { std::memcpy(to.data(), from.data(), kBytes); }); });
    report_goal(name, baseline / simulated, Goal::at_least, 0.8,
                std::format("{:.1f} GB/s", kBytes / simulated / 1e9));
  };
  compare_with_memcpy("64 MiB to the GPU, speed / memcpy",
                      [&] { copy_and_wait(vram, gpu, host, hsa.cpu, kBytes); });
  compare_with_memcpy("64 MiB from the GPU, speed / memcpy",
                      [&] { copy_and_wait(host, hsa.cpu, vram, gpu, kBytes); });
  CHECK(to == from && host[kBytes - 1] == 1);
}

constexpr uint64_t kBatches = 20, kBatchTrips = 100;

// The median of many batches, since both threads can start on the same core.
template <typename Trip>
double measure_round_trip_seconds(const Trip& trip) {
  std::vector<double> batches(kBatches);
  for (double& batch : batches) {
    batch = measure_seconds([&] {
      for (uint64_t i = 0; i < kBatchTrips; ++i) trip();
    });
  }
  return bench::compute_median(batches) / kBatchTrips;
}

// The round trip between two spinning threads, which is a lower bound for a queue.
double measure_thread_round_trip() {
  alignas(128) std::atomic<uint64_t> request = 0;
  alignas(128) std::atomic<uint64_t> reply = 0;
  const std::jthread partner([&] {
    for (uint64_t i = 1; i <= kBatches * kBatchTrips; ++i) {
      while (request.load() != i) {
      }
      reply.store(i, std::memory_order_release);
    }
  });
  uint64_t request_count = 0;
  return measure_round_trip_seconds([&] {
    request.store(++request_count, std::memory_order_release);
    while (reply.load() != request_count) {
    }
  });
}

void run_barrier_round_trip(Queue& queue, const Signal& done) {
  hsa_signal_silent_store_relaxed(done, 1);
  queue.submit_barrier(done);
  while (done.load_value() != 0) {
  }
}

void measure_barrier_latency(const Hsa& hsa) {
  Queue queue(hsa.gpus[0], 1024);
  const Signal done;
  const auto busy_queue = [&] {
    const double elapsed = measure_round_trip_seconds([&] { run_barrier_round_trip(queue, done); });
    // Lets the queue thread go to sleep before the baseline runs.
    std::this_thread::sleep_for(5ms);
    return elapsed;
  };
  const auto [simulated, baseline] =
      bench::compare_alternately(41, busy_queue, measure_thread_round_trip);
  report_goal("barrier round trip / two spinning threads", simulated / baseline, Goal::at_most, 2,
              std::format("{:.0f} ns against {:.0f} ns", 1e9 * simulated, 1e9 * baseline));
}

void measure_empty_kernel(const Hsa& hsa) {
  constexpr uint32_t kCodeOffset = 256, kEndProgram = 0xbf810000;
  auto* kernel = Hsa::allocate_memory<uint32_t>(hsa.cpu, 1024, hsa.gpus);
  kernel[4] = kCodeOffset;
  kernel[kCodeOffset / 4] = kEndProgram;
  Queue queue(hsa.gpus[0], 1024);
  const Signal done;
  const hsa_kernel_dispatch_packet_t packet{
      HSA_PACKET_TYPE_KERNEL_DISPATCH,    1,       64, 1,   1, 0, 64, 1, 1, 0, 0,
      reinterpret_cast<uint64_t>(kernel), nullptr, 0,  done};
  const auto run_kernel_round_trip = [&] {
    hsa_signal_silent_store_relaxed(done, 1);
    queue.submit_packet(packet);
    while (done.load_value() != 0) {
    }
  };
  const auto [simulated, baseline] = bench::compare_alternately(
      21, [&] { return measure_round_trip_seconds(run_kernel_round_trip); },
      [&] { return measure_round_trip_seconds([&] { run_barrier_round_trip(queue, done); }); });
  report_goal("empty kernel / barrier, launch and wait", simulated / baseline, Goal::at_most, 10,
              std::format("{:.0f} ns", 1e9 * simulated));
}

void measure_idle_cost(const Hsa& hsa) {
  std::deque<Queue> queues;
  for (int i = 0; i < 16; ++i) queues.emplace_back(hsa.gpus[0]);
  std::this_thread::sleep_for(100ms);
  const std::clock_t cpu_before = std::clock();
  const double wall = measure_seconds([] { std::this_thread::sleep_for(3s); });
  const double cpu = static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC;
  report_goal("16 idle queues, % of a core", 100 * cpu / wall, Goal::at_most, 2);

  const Signal done;
  std::minstd_rand random(1);
  std::vector<double> wakes_ms;
  for (int round = 0; round < 300; ++round) {
    std::this_thread::sleep_for(10ms + std::chrono::microseconds(random() % 1000));
    wakes_ms.push_back(1e3 * measure_seconds([&] {
                         done.store_value(1);
                         queues[round % queues.size()].submit_barrier(done);
                         while (done.load_value() != 0) std::this_thread::yield();
                       }));
  }
  std::ranges::sort(wakes_ms);
  report_goal("wake from idle, ms, 99th percentile", wakes_ms[wakes_ms.size() * 99 / 100],
              Goal::at_most, 1, std::format("median {:.2f} ms", bench::compute_median(wakes_ms)));
}

}  // namespace
}  // namespace kfdsim::test

int main(int, char** argv) {
  using namespace kfdsim::test;
  if (std::getenv("KFDSIM_STATE") == nullptr) {
    CALL(
        ::execl(KFDSIM_BINARY_DIR "/bin/kfdsim", "kfdsim", "run", "mi210", "--", argv[0], nullptr));
  }
  const Hsa hsa;
  // The round trip runs first, since the copy leaves two more queues for the scheduler to poll.
  measure_barrier_latency(hsa);
  measure_empty_kernel(hsa);
  measure_copy_speed(hsa);
  measure_idle_cost(hsa);
  return kfdsim::bench::get_exit_status();
}
