// Calls the simulator's ioctls directly, without ROCm, so that the sanitizers cover all of the
// code.
#pragma once

#include <deque>

#include "common/unique_fd.h"
#include "sim/abi/aql.h"
#include "sim/abi/drm.h"
#include "sim/abi/kfd_memory.h"
#include "sim/abi/kfd_process.h"
#include "sim/abi/kfd_queues.h"
#include "sim/devices/simulator.h"
#include "tests/clients/client.h"
#include "tests/clients/packets.h"
#include "tests/support/support.h"

namespace kfdsim::test {

namespace kfd = sim::kfd;
namespace aql = sim::aql;
namespace drm = sim::drm;

inline constexpr uint32_t kGpuA = 1001, kGpuB = 1002;
inline constexpr uint64_t kMiB = 1 << 20;
inline constexpr uint32_t kCtlStackBytes = 4096, kCwsrBytes = 8192;

// Two small GPUs.
struct MachineOptions {
  uint32_t gfx_major = 9;
  uint32_t gfx_target_version = 10000 * gfx_major;
  uint32_t kfd_minor = 17;
  bool peers = true;
  bool second_unplugged = false;
  const char* failing_ioctl = nullptr;  // with EIO
  uint32_t drm_minor = 64;
  uint32_t firmware_version = 0;
  uint32_t xcc_count = 1;
  uint64_t system_memory_bytes = 1024 * kMiB;
  const char* module_version = "";
  bool sram_ecc = false;
};

struct TestMachine {
  static constexpr uint64_t kVramBytes = 1024 * kMiB;

  explicit TestMachine(MachineOptions machine_options = {});
  // Replaces the machine, as a live change does.
  void replace_machine(MachineOptions machine_options);

  MachineOptions options;
  // The state directory. Its subdirectory tree/ holds the device files.
  TempDir directory;
  LiveState live;
};

template <typename T>
uint64_t get_address(const T* pointer) {
  return reinterpret_cast<uint64_t>(pointer);
}

// For words that the GPU reads or writes meanwhile.
template <typename T>
std::atomic_ref<T> access_atomically(T& word) {
  return std::atomic_ref<T>(word);
}

// Redirects standard error to a file for its lifetime.
class StderrCapture {
 public:
  StderrCapture();
  ~StderrCapture();
  std::string read_output() const;

 private:
  UniqueFd original_, file_;
};

struct Buffer {
  uint64_t handle;
  uint32_t* data;
};

class TestQueue;

// The state of one client process. Ioctls return the errno value, or 0.
class Client {
 public:
  explicit Client(const TestMachine& machine, std::string_view visible = "all");
  // Uses libc, in a process that has the library preloaded and a TestMachine with default options.
  Client();

  int call_ioctl(int fd, uint32_t number, void* args, size_t bytes);
  template <typename Args>
  int call_ioctl(KfdIoctl ioctl, Args&& args) {
    return call_ioctl(kfd.get(), std::to_underlying(ioctl), &args, sizeof args);
  }
  // Sends the ioctl to `file`, or by default to GPU A's render node.
  template <typename Args>
  int call_ioctl(DrmIoctl ioctl, Args&& args, const UniqueFd* file = nullptr) {
    return call_ioctl((file != nullptr ? *file : render_a).get(), std::to_underlying(ioctl), &args,
                      sizeof args);
  }

  // Returns zeroed pages that are not mapped to a GPU. They are unmapped with this client.
  uint32_t* allocate_host_pages(size_t bytes);
  // Allocated on GPU A and mapped to it.
  Buffer allocate_buffer(size_t bytes, uint32_t flags = kfd::kGtt | kfd::kWritable);
  int map_to_gpu(uint64_t handle, uint32_t gpu_id, KfdIoctl ioctl = KfdIoctl::map_memory_to_gpu);
  uint32_t* map_to_cpu(int fd, uint64_t offset, size_t bytes, void* address = nullptr);
  int call_svm(kfd::Svm::Operation operation, const void* start, size_t bytes,
               std::vector<kfd::SvmAttribute>& attributes);

  uint32_t create_event(kfd::EventType type = kfd::EventType::signal, bool auto_reset = true);
  uint64_t* get_mailbox(uint32_t event_id);
  // Returns false on a timeout. Otherwise `data` receives the event's payload.
  bool wait_for_event(kfd::EventData& data, uint32_t timeout_ms = 30'000);
  bool wait_for_event(uint32_t event_id, uint32_t timeout_ms = 30'000);

  // Writes through a PM4 queue. Returns false on a memory fault, which stops that GPU's queues.
  bool try_gpu_write(TestQueue& queue, const uint32_t* address, uint32_t value);

  // Valid arguments for a new queue, with its buffers.
  kfd::CreateQueue make_queue_arguments(kfd::QueueType type, uint32_t gpu_id = kGpuA,
                                        uint32_t ring_bytes = 4096);

  const uint32_t gfx_major, xcc_count;
  UniqueFd kfd, render_a, render_b;

 private:
  void acquire_address_spaces();

  std::vector<std::unique_ptr<void, Unmap>> mappings_;
  uint64_t* mailboxes_ = nullptr;
  // Declared last, so that its queues stop before their memory is unmapped.
  std::unique_ptr<sim::Simulator> simulator_;  // null if the library is preloaded
};

class TestQueue {
 public:
  TestQueue(Client& client, kfd::QueueType type, uint32_t gpu_id = kGpuA,
            uint32_t ring_bytes = 4096);
  TestQueue(Client& client, const kfd::CreateQueue& arguments);

  // An AQL packet is 16 dwords, and is padded to that.
  void write_packets(Dwords packets);
  void ring_doorbell();
  void submit_packets(const Dwords& packets) {
    write_packets(packets);
    ring_doorbell();
  }
  bool is_drained() const;
  // Submits, and waits until the queue has finished all of it.
  [[nodiscard]] bool run_packets(const Dwords& packets);

  kfd::CreateQueue args;
  uint32_t* doorbell;
  uint32_t fault_event_id;

 private:
  uint64_t get_write_pointer() const;

  uint32_t gfx_major_, ring_dwords_;
  uint64_t written_dwords_ = 0;
};

Dwords build_aql_barrier(const aql::Signal* completion,
                         const std::vector<const aql::Signal*>& dependencies = {},
                         aql::PacketType type = aql::kBarrierAnd);

}  // namespace kfdsim::test
