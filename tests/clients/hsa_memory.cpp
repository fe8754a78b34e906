// Scenarios for memory and copies on the real HSA runtime.
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <list>
#include <random>
#include <span>

#include "tests/clients/hsa_support.h"

namespace kfdsim::test {
namespace {

constexpr size_t kBufferBytes = size_t{10} << 20;
constexpr size_t kOddSizes[] = {1, 3, 255, 4097, 1'000'003, (size_t{9} << 20) + 7};

void fill_random_bytes(uint8_t* bytes, size_t count, uint32_t seed) {
  std::generate_n(bytes, count,
                  [random = std::minstd_rand(seed)]() mutable { return random() >> 8; });
}

// Sends each size from the host through every stage and back, and checks the bytes around it too.
void check_round_trips(const Hsa& hsa, uint8_t* source, uint8_t* result,
                       const std::vector<Agent>& stages) {
  fill_random_bytes(source, kBufferBytes, 1);
  std::vector<uint8_t*> buffers;
  buffers.reserve(stages.size());
  for (const Agent& stage : stages)
    buffers.push_back(Hsa::allocate_memory(stage, kBufferBytes, stages));
  for (const size_t bytes : kOddSizes) {
    std::fill_n(result, bytes + 10, 0xee);
    copy_and_wait(buffers.front() + 1, stages.front(), source + 3, hsa.cpu, bytes);
    for (size_t i = 1; i < stages.size(); ++i)
      copy_and_wait(buffers[i] + 1, stages[i], buffers[i - 1] + 1, stages[i - 1], bytes);
    copy_and_wait(result + 5, hsa.cpu, buffers.back() + 1, stages.back(), bytes);
    CHECK(std::equal(source + 3, source + 3 + bytes, result + 5));
    CHECK(result[4] == 0xee && result[5 + bytes] == 0xee);
  }
}

uint8_t* allocate_host_buffer(const Hsa& hsa) {
  return Hsa::allocate_memory(hsa.cpu, kBufferBytes, hsa.gpus);
}

void check_host_copies() {
  const Hsa hsa;
  check_round_trips(hsa, allocate_host_buffer(hsa), allocate_host_buffer(hsa), {hsa.gpus[0]});
}

void check_peer_copies() {
  const Hsa hsa;
  CHECK(hsa.gpus.size() >= 2);
  check_round_trips(hsa, allocate_host_buffer(hsa), allocate_host_buffer(hsa),
                    {hsa.gpus[0], hsa.gpus[1]});
}

void copy_through_locked_memory(const Hsa& hsa, const Agent& gpu) {
  std::vector<uint8_t> source(kBufferBytes), result(kBufferBytes);
  void *locked_source = nullptr, *locked_result = nullptr;
  CALL(hsa_amd_memory_lock(source.data(), kBufferBytes, nullptr, 0, &locked_source));
  CALL(hsa_amd_memory_lock(result.data(), kBufferBytes, nullptr, 0, &locked_result));
  fill_random_bytes(source.data(), kBufferBytes, 2);
  uint8_t* vram = Hsa::allocate_memory(gpu, kBufferBytes);
  copy_and_wait(vram, gpu, locked_source, hsa.cpu, kBufferBytes);
  copy_and_wait(locked_result, hsa.cpu, vram, gpu, kBufferBytes);
  CHECK(source == result);
  CALL(hsa_amd_memory_unlock(source.data()));
  CALL(hsa_amd_memory_unlock(result.data()));
}

void check_locked_copies() {
  const Hsa hsa;
  copy_through_locked_memory(hsa, hsa.gpus[0]);
}

// Each GPU has a queue at once, and all copy from and to the same system memory.
void check_every_gpu() {
  const Hsa hsa;
  uint8_t *source = allocate_host_buffer(hsa), *result = allocate_host_buffer(hsa);
  std::list<Queue> queues;
  for (const Agent& gpu : hsa.gpus) {
    const Signal done;
    queues.emplace_back(gpu).submit_barrier(done);
    done.wait_for_zero();
    check_round_trips(hsa, source, result, {gpu});
    copy_through_locked_memory(hsa, gpu);
    char name[64];
    CALL(hsa_agent_get_info(gpu.handle, HSA_AGENT_INFO_NAME, name));
    std::puts(name);
  }
  CALL(hsa_amd_memory_pool_free(source));
}

void check_rect_copy() {
  constexpr size_t kPitch = 256, kSlice = 16 * kPitch, kBytes = 4 * kSlice;
  const Hsa hsa;
  uint8_t *source = allocate_host_buffer(hsa), *result = allocate_host_buffer(hsa);
  uint8_t* vram = Hsa::allocate_memory(hsa.gpus[0], kBytes);
  fill_random_bytes(source, kBytes, 3);
  const hsa_pitched_ptr_t from{source, kPitch, kSlice}, to{vram, kPitch, kSlice};
  const hsa_dim3_t from_offset{3, 2, 1}, to_offset{7, 1, 0}, size{101, 9, 3};
  const Signal done;
  CALL(hsa_amd_memory_async_copy_rect(&to, &to_offset, &from, &from_offset, &size,
                                      hsa.gpus[0].handle, hsaHostToDevice, 0, nullptr, done));
  done.wait_for_zero();
  copy_and_wait(result, hsa.cpu, vram, hsa.gpus[0], kBytes);
  std::vector<uint8_t> expected(kBytes);
  for (size_t z = 0; z < size.z; ++z) {
    for (size_t y = 0; y < size.y; ++y) {
      std::copy_n(source + (z + 1) * kSlice + (y + 2) * kPitch + 3, size.x,
                  &expected[z * kSlice + (y + 1) * kPitch + 7]);
    }
  }
  CHECK(std::equal(expected.begin(), expected.end(), result));
}

// host gate -> upload -> AQL barrier -> download, all submitted before the gate opens.
void check_dependency_chain() {
  const Hsa hsa;
  const Agent& gpu = hsa.gpus[0];
  CALL(hsa_amd_profiling_async_copy_enable(true));
  uint8_t *source = allocate_host_buffer(hsa), *result = allocate_host_buffer(hsa);
  uint8_t* vram = Hsa::allocate_memory(gpu, kBufferBytes);
  Queue queue(gpu);
  const Signal gate, uploaded, relayed, downloaded;
  CALL(hsa_amd_memory_async_copy(vram, gpu.handle, source, hsa.cpu.handle, kBufferBytes, 1, &gate,
                                 uploaded));
  queue.submit_barrier(relayed, {uploaded});
  CALL(hsa_amd_memory_async_copy(result, hsa.cpu.handle, vram, gpu.handle, kBufferBytes, 1,
                                 &relayed, downloaded));
  sleep_for_queues();
  CHECK(uploaded.load_value() == 1 && relayed.load_value() == 1 && downloaded.load_value() == 1);
  fill_random_bytes(source, kBufferBytes, 4);
  gate.store_value(0);
  downloaded.wait_for_zero();
  CHECK(std::equal(source, source + kBufferBytes, result));
  hsa_amd_profiling_async_copy_time_t up{}, down{};
  CALL(hsa_amd_profiling_get_async_copy_time(uploaded, &up));
  CALL(hsa_amd_profiling_get_async_copy_time(downloaded, &down));
  CHECK(up.start < up.end && up.start < down.start && down.start < down.end);
}

// The child reads the parent's data from VRAM, overwrites it, and sets a signal through the GPU.
void check_ipc() {
  struct Handles {
    hsa_amd_ipc_memory_t memory;
    hsa_amd_ipc_signal_t signal;
  } handles{};
  int channel[2];
  CALL(::pipe(channel));
  const pid_t child = ::fork();
  if (child == 0)
    CHECK(::close(channel[1]) == 0 &&
          ::read(channel[0], &handles, sizeof handles) == sizeof handles);
  const Hsa hsa;
  const Agent& gpu = hsa.gpus[0];
  uint8_t *request = allocate_host_buffer(hsa), *reply = allocate_host_buffer(hsa),
          *actual = allocate_host_buffer(hsa);
  fill_random_bytes(request, kBufferBytes, 5);
  fill_random_bytes(reply, kBufferBytes, 6);
  hsa_signal_t reply_signal{};
  void* vram = nullptr;
  if (child == 0) {
    CALL(hsa_amd_ipc_memory_attach(&handles.memory, kBufferBytes, 1, &gpu.handle, &vram));
    CALL(hsa_amd_ipc_signal_attach(&handles.signal, &reply_signal));
    copy_and_wait(actual, hsa.cpu, vram, gpu, kBufferBytes);
    CHECK(std::equal(request, request + kBufferBytes, actual));
    copy_and_wait(vram, gpu, reply, hsa.cpu, kBufferBytes);
    Queue queue(gpu);
    queue.submit_barrier(reply_signal);
    CHECK(wait_until([&] { return hsa_signal_load_scacquire(reply_signal) == 0; }));
    CALL(hsa_amd_ipc_memory_detach(vram));
    ::_exit(0);
  }
  vram = Hsa::allocate_memory(gpu, kBufferBytes);
  copy_and_wait(vram, gpu, request, hsa.cpu, kBufferBytes);
  CALL(hsa_amd_signal_create(1, 0, nullptr, HSA_AMD_SIGNAL_IPC, &reply_signal));
  CALL(hsa_amd_ipc_memory_create(vram, kBufferBytes, &handles.memory));
  CALL(hsa_amd_ipc_signal_create(reply_signal, &handles.signal));
  CHECK(::write(channel[1], &handles, sizeof handles) == sizeof handles);
  int status = -1;
  CHECK(::waitpid(child, &status, 0) == child && status == 0);
  CHECK(hsa_signal_load_scacquire(reply_signal) == 0);
  copy_and_wait(actual, hsa.cpu, vram, gpu, kBufferBytes);
  CHECK(std::equal(reply, reply + kBufferBytes, actual));
}

void check_out_of_memory() {
  constexpr size_t kChunkBytes = size_t{1} << 30;
  const Hsa hsa;
  const hsa_amd_memory_pool_t pool = hsa.gpus[0].pool;
  size_t total = 0;
  CALL(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SIZE, &total));
  std::vector<void*> chunks;
  void* chunk = nullptr;
  hsa_status_t status{};
  while ((status = hsa_amd_memory_pool_allocate(pool, kChunkBytes, 0, &chunk)) ==
         HSA_STATUS_SUCCESS) {
    chunks.push_back(chunk);
    CHECK(chunks.size() * kChunkBytes <= total);
  }
  CHECK(status == HSA_STATUS_ERROR_OUT_OF_RESOURCES && (chunks.size() + 2) * kChunkBytes > total);
  CALL(hsa_amd_memory_pool_free(chunks.back()));
  CALL(hsa_amd_memory_pool_allocate(pool, kChunkBytes, 0, &chunk));
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  CHECK(usage.ru_maxrss < 256 * 1024);
}

// It must be the last scenario, since a memory fault stops the process's queues.
void check_memory_fault() {
  static std::atomic<uint64_t> fault_address;
  const Hsa& hsa = *new Hsa;
  const auto on_event = [](const hsa_amd_event_t* event, void*) {
    CHECK(event->event_type == HSA_AMD_GPU_MEMORY_FAULT_EVENT);
    CHECK(event->memory_fault.fault_reason_mask == HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT);
    fault_address = event->memory_fault.virtual_address;
    return HSA_STATUS_SUCCESS;
  };
  CALL(hsa_amd_register_system_event_handler(on_event, nullptr));
  uint8_t* vram = Hsa::allocate_memory(hsa.gpus[0], 4096);
  auto* unlocked = static_cast<uint8_t*>(
      ::mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::fill_n(unlocked, 4096, 7);
  const Signal done;
  CALL(hsa_amd_memory_async_copy(unlocked, hsa.cpu.handle, vram, hsa.gpus[0].handle, 4096, 0,
                                 nullptr, done));
  CHECK(wait_until([] { return fault_address != 0; }));
  CHECK(fault_address == reinterpret_cast<uint64_t>(unlocked));
  CHECK(done.load_value() == 1 && std::count(unlocked, unlocked + 4096, 7) == 4096);
}

// With HSA_XNACK=1, the GPU can access unregistered memory.
void check_xnack_copy() {
  const Hsa hsa;
  std::vector<uint8_t> source(kBufferBytes), result(kBufferBytes);
  check_round_trips(hsa, source.data(), result.data(), {hsa.gpus[0]});
}

void check_svm_attributes() {
  const Hsa hsa;
  const Agent& gpu = hsa.gpus[0];
  auto* pages = static_cast<uint8_t*>(::mmap(nullptr, 2 * kBufferBytes, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  hsa_amd_svm_attribute_pair_t set[] = {{HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, gpu.handle.handle},
                                        {HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION, gpu.handle.handle}};
  CALL(hsa_amd_svm_attributes_set(pages, 2 * kBufferBytes, set, 2));
  hsa_amd_svm_attribute_pair_t get[] = {{HSA_AMD_SVM_ATTRIB_ACCESS_QUERY, gpu.handle.handle},
                                        {HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION, 0}};
  CALL(hsa_amd_svm_attributes_get(pages + 4096, 8192, get, 2));
  CHECK(get[0].attribute == HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE &&
        get[1].value == gpu.handle.handle);
  check_round_trips(hsa, pages, pages + kBufferBytes, {gpu});
}

// Calls a function that ROCm 5.2's headers and library lack.
template <typename... Args>
int call_function_by_name(const char* name, Args... args) {
  const auto function = reinterpret_cast<int (*)(Args...)>(::dlsym(RTLD_DEFAULT, name));
  CHECK(function != nullptr);
  return function(args...);
}

// Maps one VRAM allocation at two addresses, which uses dma-buf and the render node's GEM ioctls.
void check_virtual_memory() {
  constexpr size_t kBytes = size_t{2} << 20;
  constexpr uint64_t kNone = 0;
  const Hsa hsa;
  const Agent& gpu = hsa.gpus[0];
  uint8_t *base = nullptr, *source = allocate_host_buffer(hsa), *result = allocate_host_buffer(hsa);
  uint64_t handle = 0;
  const struct {
    hsa_access_permission_t permissions;
    hsa_agent_t agent;
  } access{HSA_ACCESS_PERMISSION_RW, gpu.handle};
  CALL(call_function_by_name("hsa_amd_vmem_address_reserve", &base, 2 * kBytes, kNone, kNone));
  CALL(call_function_by_name("hsa_amd_vmem_handle_create", gpu.pool, kBytes, 0, kNone, &handle));
  for (uint8_t* view : {base, base + kBytes}) {
    CALL(call_function_by_name("hsa_amd_vmem_map", view, kBytes, kNone, handle, kNone));
    CALL(call_function_by_name("hsa_amd_vmem_set_access", view, kBytes, &access, size_t{1}));
  }
  fill_random_bytes(source, kBytes, 7);
  copy_and_wait(base, gpu, source, hsa.cpu, kBytes);
  copy_and_wait(result, hsa.cpu, base + kBytes, gpu, kBytes);
  CHECK(std::equal(source, source + kBytes, result));
  for (uint8_t* view : {base, base + kBytes})
    CALL(call_function_by_name("hsa_amd_vmem_unmap", view, kBytes));
  CALL(call_function_by_name("hsa_amd_vmem_handle_release", handle));
}

}  // namespace
}  // namespace kfdsim::test

int main(int argc, char** argv) {
  using namespace kfdsim::test;
  return run_scenarios(argc, argv,
                       {{"host_copies", check_host_copies},
                        {"peer_copies", check_peer_copies},
                        {"locked_copies", check_locked_copies},
                        {"every_gpu", check_every_gpu},
                        {"rect_copy", check_rect_copy},
                        {"dependency_chain", check_dependency_chain},
                        {"ipc", check_ipc},
                        {"out_of_memory", check_out_of_memory},
                        {"memory_fault", check_memory_fault},
                        {"xnack_copy", check_xnack_copy},
                        {"svm_attributes", check_svm_attributes},
                        {"virtual_memory", check_virtual_memory}});
}
