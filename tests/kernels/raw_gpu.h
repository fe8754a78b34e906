// A simulated GPU in this process, driven through a raw AQL queue with no ROCm. It can run code for
// targets that no installed runtime knows.
#pragma once

#include <map>

#include "sim/isa/target.h"
#include "tests/sim/harness.h"

namespace kfdsim::test {

const isa::Target& find_target_by_name(std::string_view name);

// Fails the test if the compiler does. Returns the path of a code object in `directory`.
std::string compile_for_gpu(const TempDir& directory, std::string_view compiler,
                            std::string_view target, std::string_view options,
                            std::string_view source);

struct Grid {
  std::array<uint32_t, 3> workgroups = {1, 1, 1};
  uint32_t workgroup_size = 64;
};

class RawGpu {
 public:
  explicit RawGpu(std::string_view target_name, bool sram_ecc = false);

  // Zeroed, and mapped to the GPU.
  template <typename T = uint32_t>
  T* allocate_array(size_t count) {
    return reinterpret_cast<T*>(client.allocate_buffer(sim::align_up(count * sizeof(T))).data);
  }

  // Returns the descriptor of the code object's only kernel.
  aql::KernelDescriptor* load_kernel(const std::string& code_object_path);
  // A kernel of these instructions, which finds its arguments at s[0:1], its workgroup's number in
  // s2, and its work-item's in v0. It keeps denormals.
  aql::KernelDescriptor* assemble_kernel(std::string_view instructions, uint32_t lanes = 64);

  // Waits for completion. If the simulator stops the queue, returns its error message; the queue
  // is then unusable.
  std::string run_kernel(const aql::KernelDescriptor* kernel,
                         const std::vector<uint64_t>& arguments, Grid grid = {});

  const isa::Target& target;
  TestMachine machine;
  Client client{machine};

 private:
  void provide_scratch(uint32_t wave_bytes);

  TestQueue queue_{client, kfd::QueueType::aql};
  const uint32_t memory_event_ = client.create_event(kfd::EventType::memory);
  const uint32_t error_event_ = client.create_event(kfd::EventType::hw_exception);
};

}  // namespace kfdsim::test
