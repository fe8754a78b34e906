// A thin layer over the HSA runtime, for the client's scenarios and the queue benchmark.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <atomic>
#include <cstring>
#include <vector>

#include "tests/clients/client.h"

namespace kfdsim::test {

struct Agent {
  hsa_agent_t handle{};
  hsa_amd_memory_pool_t pool{};  // a GPU's coarse-grained VRAM, or fine-grained system memory
};

// The runtime, initialised for the length of a scope.
struct Hsa {
  Agent cpu;
  std::vector<Agent> gpus;

  Hsa() {
    CALL(hsa_init());
    CALL(hsa_iterate_agents(add_agent, this));
    CHECK(!gpus.empty());
  }
  Hsa(const Hsa&) = delete;
  ~Hsa() { CALL(hsa_shut_down()); }

  // Memory in the agent's pool that it and `users` may touch.
  template <typename T = uint8_t>
  static T* allocate_memory(const Agent& owner, size_t bytes,
                            const std::vector<Agent>& users = {}) {
    void* memory = nullptr;
    CALL(hsa_amd_memory_pool_allocate(owner.pool, bytes, 0, &memory));
    std::vector<hsa_agent_t> agents{owner.handle};
    for (const Agent& user : users) agents.push_back(user.handle);
    CALL(hsa_amd_agents_allow_access(agents.size(), agents.data(), nullptr, memory));
    return static_cast<T*>(memory);
  }

 private:
  static hsa_status_t choose_pool(hsa_amd_memory_pool_t pool, void* data) {
    hsa_amd_segment_t segment{};
    CALL(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment));
    if (segment != HSA_AMD_SEGMENT_GLOBAL) return HSA_STATUS_SUCCESS;
    static_cast<Agent*>(data)->pool = pool;
    return HSA_STATUS_INFO_BREAK;
  }

  static hsa_status_t add_agent(hsa_agent_t handle, void* data) {
    Hsa& hsa = *static_cast<Hsa*>(data);
    Agent agent{handle};
    hsa_device_type_t type{};
    CALL(hsa_agent_get_info(handle, HSA_AGENT_INFO_DEVICE, &type));
    hsa_amd_agent_iterate_memory_pools(handle, choose_pool, &agent);
    if (type == HSA_DEVICE_TYPE_GPU) hsa.gpus.push_back(agent);
    if (type == HSA_DEVICE_TYPE_CPU && hsa.cpu.handle.handle == 0) hsa.cpu = agent;
    return HSA_STATUS_SUCCESS;
  }
};

struct Signal : hsa_signal_t {
  explicit Signal(hsa_signal_value_t initial = 1) {
    CALL(hsa_signal_create(initial, 0, nullptr, this));
  }
  Signal(const Signal&) = delete;
  ~Signal() { hsa_signal_destroy(*this); }

  hsa_signal_value_t load_value() const { return hsa_signal_load_scacquire(*this); }
  void store_value(hsa_signal_value_t value) const { hsa_signal_store_screlease(*this, value); }
  // Sleeps in the driver, so it needs the GPU's interrupt.
  void wait_for_zero() const {
    while (hsa_signal_wait_scacquire(*this, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                     HSA_WAIT_STATE_BLOCKED) != 0) {
    }
  }
};

class Queue {
 public:
  explicit Queue(const Agent& gpu, uint32_t packets = 64) {
    const auto on_error = [](hsa_status_t status, hsa_queue_t*, void* self) {
      static_cast<Queue*>(self)->error = status;
    };
    CALL(
        hsa_queue_create(gpu.handle, packets, HSA_QUEUE_TYPE_MULTI, on_error, this, 0, 0, &queue_));
  }
  Queue(const Queue&) = delete;
  ~Queue() { CALL(hsa_queue_destroy(queue_)); }

  hsa_queue_t* get_handle() const { return queue_; }

  template <typename Packet>
  void submit_packet(const Packet& packet) {
    static_assert(sizeof packet == 64);
    const uint64_t index = hsa_queue_add_write_index_relaxed(queue_, 1);
    while (index - hsa_queue_load_read_index_scacquire(queue_) >= queue_->size) sleep_briefly();
    uint32_t* slot =
        static_cast<uint32_t*>(queue_->base_address) + 16 * (index & (queue_->size - 1));
    uint32_t words[16];
    std::memcpy(words, &packet, sizeof words);
    std::memcpy(slot + 1, words + 1, sizeof words - 4);
    std::atomic_ref(*slot).store(words[0], std::memory_order_release);
    hsa_signal_store_screlease(queue_->doorbell_signal, index);
  }

  void submit_barrier(hsa_signal_t completion,
                      std::initializer_list<hsa_signal_t> dependencies = {},
                      hsa_packet_type_t type = HSA_PACKET_TYPE_BARRIER_AND) {
    constexpr uint16_t kSystemFences =
        HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
        HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    hsa_barrier_and_packet_t packet{};
    packet.header = type | 1 << HSA_PACKET_HEADER_BARRIER | kSystemFences;
    std::copy(dependencies.begin(), dependencies.end(), packet.dep_signal);
    packet.completion_signal = completion;
    submit_packet(packet);
  }

  std::atomic<hsa_status_t> error = HSA_STATUS_SUCCESS;

 private:
  hsa_queue_t* queue_ = nullptr;
};

inline void copy_and_wait(void* to, const Agent& to_agent, const void* from,
                          const Agent& from_agent, size_t bytes) {
  const Signal done;
  CALL(hsa_amd_memory_async_copy(to, to_agent.handle, from, from_agent.handle, bytes, 0, nullptr,
                                 done));
  done.wait_for_zero();
}

}  // namespace kfdsim::test
