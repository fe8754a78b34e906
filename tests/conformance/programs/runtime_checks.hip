// Checks of features that depend on the protocol between current ROCm and the driver. Each argument
// names a check, and --list prints the names. The exit status is 0 if every named check passes.
#include <dlfcn.h>
#include <hip/hip_runtime.h>
#include <hsa/hsa_ext_amd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <atomic>
#include <cassert>
#include <cstring>
#include <vector>

#include "tests/clients/client.h"

namespace {

constexpr unsigned kWorkgroupSize = 64;
constexpr size_t kMiB = size_t{1} << 20;

__host__ __device__ unsigned compute_element(unsigned item, unsigned index) {
  return item * 2654435761U + index * 40503U;
}

// Sums a private array that is indexed by a run-time `stride`, which forces it into scratch. With
// `flags`, it sets flags[0] after filling the array, and waits for flags[1] before reading it.
template <unsigned kLength>
__global__ void sum_private_array(unsigned* sums, unsigned stride, unsigned* flags) {
  const unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
  volatile unsigned elements[kLength];
  for (unsigned i = 0; i < kLength; ++i) elements[i * stride % kLength] = compute_element(item, i);
  if (flags != nullptr) {
    __hip_atomic_store(&flags[0], 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
    while (__hip_atomic_load(&flags[1], __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM) == 0) {
    }
  }
  unsigned sum = 0;
  for (unsigned i = 0; i < kLength; ++i) sum += (i + 1) * elements[i * stride % kLength];
  sums[item] = sum;
}

__global__ void assert_below_limit(unsigned* values, unsigned limit) {
  assert(threadIdx.x < limit);
  values[threadIdx.x] = limit;
}

__global__ void add_index(unsigned* values, unsigned addend) {
  const unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
  values[item] += item + addend;
}

unsigned* allocate_device_words(size_t count) {
  unsigned* words = nullptr;
  CALL(hipMalloc(&words, count * sizeof *words));
  CALL(hipMemset(words, 0, count * sizeof *words));
  return words;
}

template <typename ComputeExpected>
void check_device_words(const unsigned* words, unsigned count, ComputeExpected compute_expected) {
  std::vector<unsigned> actual(count);
  CALL(hipMemcpy(actual.data(), words, count * sizeof *words, hipMemcpyDeviceToHost));
  for (unsigned i = 0; i < count; ++i) CHECK(actual[i] == compute_expected(i));
}

template <unsigned kLength>
void check_sums(unsigned* sums, unsigned count) {
  check_device_words(sums, count, [](unsigned item) {
    unsigned sum = 0;
    for (unsigned i = 0; i < kLength; ++i) sum += (i + 1) * compute_element(item, i);
    return sum;
  });
  CALL(hipFree(sums));
}

template <unsigned kLength>
void run_scratch_kernel(unsigned workgroup_count) {
  hipFuncAttributes attributes{};
  CALL(hipFuncGetAttributes(&attributes, reinterpret_cast<void*>(sum_private_array<kLength>)));
  CHECK(attributes.localSizeBytes >= kLength * sizeof(unsigned));
  unsigned* sums = allocate_device_words(workgroup_count * kWorkgroupSize);
  sum_private_array<kLength><<<workgroup_count, kWorkgroupSize>>>(sums, 7, nullptr);
  check_sums<kLength>(sums, workgroup_count * kWorkgroupSize);
}

void check_scratch() { run_scratch_kernel<64>(400); }

void check_growing_scratch() {
  run_scratch_kernel<32>(20);
  run_scratch_kernel<256>(2);
  run_scratch_kernel<256>(40);
  run_scratch_kernel<4096>(3);
  run_scratch_kernel<32>(20);
}

// Runs `check` in a child process, and returns its pid. The caller must not have initialized HIP.
template <typename Check>
pid_t start_process(const Check& check) {
  const pid_t pid = ::fork();
  CHECK(pid >= 0);
  if (pid != 0) return pid;
  check();
  std::exit(0);
}

int wait_for_process(pid_t pid) {
  int status = 0;
  CHECK(::waitpid(pid, &status, 0) == pid);
  return status;
}

void check_alternate_scratch() {
  ::setenv("HSA_ENABLE_SCRATCH_ALT", "1", 1);
  check_growing_scratch();
}

// The HSA runtime is a dependency of HIP, and is not on the link line.
#define FIND_HSA_FUNCTION(name) reinterpret_cast<decltype(&name)>(::dlsym(RTLD_DEFAULT, #name))

hsa_agent_t find_first_gpu() {
  hsa_agent_t gpu{};
  const auto select_gpu = [](hsa_agent_t agent, void* result) {
    hsa_device_type_t type{};
    CALL(FIND_HSA_FUNCTION(hsa_agent_get_info)(agent, HSA_AGENT_INFO_DEVICE, &type));
    *static_cast<hsa_agent_t*>(result) = agent;
    return type == HSA_DEVICE_TYPE_GPU ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
  };
  CHECK(FIND_HSA_FUNCTION(hsa_iterate_agents)(select_gpu, &gpu) == HSA_STATUS_INFO_BREAK);
  return gpu;
}

size_t get_free_memory() {
  size_t free_bytes = 0, total_bytes = 0;
  CALL(hipMemGetInfo(&free_bytes, &total_bytes));
  return free_bytes;
}

// Lowering the limit reclaims the queue's scratch, but only after the running kernel has ended.
// Requires firmware with asynchronous reclaim.
void check_scratch_reclaim() {
  constexpr unsigned kLength = 256;
  unsigned* flags = nullptr;
  CALL(hipHostMalloc(&flags, 2 * sizeof *flags, hipHostMallocCoherent));
  flags[0] = flags[1] = 0;
  unsigned* first_sums = allocate_device_words(kWorkgroupSize);
  unsigned* second_sums = allocate_device_words(kWorkgroupSize);
  sum_private_array<kLength><<<1, kWorkgroupSize>>>(first_sums, 7, flags);
  sum_private_array<kLength><<<1, kWorkgroupSize>>>(second_sums, 7, nullptr);
  CHECK(kfdsim::test::wait_until([&] { return __atomic_load_n(flags, __ATOMIC_ACQUIRE) != 0; }));
  const size_t free_bytes_with_scratch = get_free_memory();

  std::atomic<bool> is_reclaimed{false};
  std::thread reclaimer([&] {
    CALL(FIND_HSA_FUNCTION(hsa_amd_agent_set_async_scratch_limit)(find_first_gpu(), kMiB));
    is_reclaimed = true;
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  CHECK(!is_reclaimed);
  __atomic_store_n(&flags[1], 1, __ATOMIC_RELEASE);
  reclaimer.join();
  check_sums<kLength>(first_sums, kWorkgroupSize);
  check_sums<kLength>(second_sums, kWorkgroupSize);
  // Above the limit, each dispatch gets a small allocation that is released afterwards.
  run_scratch_kernel<kLength>(8);
  CHECK(get_free_memory() > free_bytes_with_scratch);
}

void run_assert_kernel(unsigned limit) {
  unsigned* values = allocate_device_words(kWorkgroupSize);
  assert_below_limit<<<1, kWorkgroupSize>>>(values, limit);
  check_device_words(values, kWorkgroupSize, [&](unsigned) { return limit; });
}

void check_passing_assert() { run_assert_kernel(kWorkgroupSize); }

// Runs `check` in a child process that must fail, and returns its standard output and error.
template <typename Check>
std::string capture_failure_output(const Check& check) {
  int pipe_ends[2];
  CALL(::pipe(pipe_ends));
  const pid_t pid = start_process([&] {
    const rlimit no_core_dump{};
    CALL(::setrlimit(RLIMIT_CORE, &no_core_dump));
    ::dup2(pipe_ends[1], STDOUT_FILENO);
    ::dup2(pipe_ends[1], STDERR_FILENO);
    check();
  });
  ::close(pipe_ends[1]);
  std::string output;
  for (char character = 0; ::read(pipe_ends[0], &character, 1) == 1;) output += character;
  CHECK(wait_for_process(pid) != 0);
  return output;
}

void check_failing_assert() {
  const std::string output = capture_failure_output([] { run_assert_kernel(kWorkgroupSize - 1); });
  CHECK(output.find("threadIdx.x < limit") != std::string::npos);
}

// hipFree unmaps managed memory, so the GPU must not reach a new mapping at the same address.
void check_freed_managed_memory() {
  const std::string output = capture_failure_output([] {
    unsigned* words = nullptr;
    CALL(hipMallocManaged(&words, 4 * kMiB));
    add_index<<<1, kWorkgroupSize>>>(words, 0);
    CALL(hipDeviceSynchronize());
    CALL(hipFree(words));
    CHECK(::mmap(words, kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                 0) == words);
    std::fputs("remapped\n", stderr);
    add_index<<<1, kWorkgroupSize>>>(words, 0);
    CALL(hipDeviceSynchronize());
  });
  CHECK(output.find("Memory access fault", output.find("remapped\n")) != std::string::npos);
}

// Both processes run this: each exports a buffer, and updates the buffer of the other.
void exchange_buffers(int socket, unsigned own_addend, unsigned peer_addend) {
  constexpr unsigned kCount = 16 * kWorkgroupSize;
  const auto exchange_message = [&](auto& message) {
    CHECK(::write(socket, &message, sizeof message) == sizeof message);
    CHECK(::recv(socket, &message, sizeof message, MSG_WAITALL) == sizeof message);
  };
  // The runtime suballocates small buffers, so the second one is at an offset in its block.
  allocate_device_words(kCount);
  unsigned* exported = allocate_device_words(kCount);
  add_index<<<kCount / kWorkgroupSize, kWorkgroupSize>>>(exported, own_addend);
  CALL(hipDeviceSynchronize());
  hipIpcMemHandle_t handle{};
  CALL(hipIpcGetMemHandle(&handle, exported));
  exchange_message(handle);

  void* memory = nullptr;
  CALL(hipIpcOpenMemHandle(&memory, handle, hipIpcMemLazyEnablePeerAccess));
  auto* imported = static_cast<unsigned*>(memory);
  check_device_words(imported, kCount, [&](unsigned i) { return i + peer_addend; });
  add_index<<<kCount / kWorkgroupSize, kWorkgroupSize>>>(imported, 7 * own_addend);
  CALL(hipDeviceSynchronize());
  CALL(hipIpcCloseMemHandle(imported));
  char is_done = 1;
  exchange_message(is_done);
  check_device_words(exported, kCount,
                     [&](unsigned i) { return 2 * i + own_addend + 7 * peer_addend; });
  CALL(hipFree(exported));
}

void check_ipc() {
  int sockets[2];
  CALL(::socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
  const pid_t peer = start_process([&] {
    ::close(sockets[0]);
    exchange_buffers(sockets[1], 2000, 10);
  });
  ::close(sockets[1]);
  exchange_buffers(sockets[0], 10, 2000);
  CHECK(wait_for_process(peer) == 0);
}

// The default mechanism depends on the runtime's version, so each is also checked explicitly.
void check_dmabuf_ipc() {
  ::setenv("HSA_ENABLE_IPC_MODE_LEGACY", "0", 1);
  check_ipc();
}

void check_legacy_ipc() {
  ::setenv("HSA_ENABLE_IPC_MODE_LEGACY", "1", 1);
  check_ipc();
}

// The contents of a physical allocation survive unmapping it and mapping it at another address.
void check_virtual_memory() {
  constexpr size_t kBytes = 2 * kMiB;
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.location = {hipMemLocationTypeDevice, 0};
  const hipMemAccessDesc access{properties.location, hipMemAccessFlagsProtReadWrite};
  hipMemGenericAllocationHandle_t allocation{};
  CALL(hipMemCreate(&allocation, kBytes, &properties, 0));
  void* addresses[2] = {};
  for (void*& address : addresses) CALL(hipMemAddressReserve(&address, kBytes, 0, nullptr, 0));
  for (unsigned pass = 0; pass < 2; ++pass) {
    auto* words = static_cast<unsigned*>(addresses[pass]);
    CALL(hipMemMap(words, kBytes, 0, allocation, 0));
    CALL(hipMemSetAccess(words, kBytes, &access, 1));
    if (pass == 0) CALL(hipMemset(words, 0, kBytes));
    add_index<<<4, kWorkgroupSize>>>(words, 5);
    check_device_words(words, 4 * kWorkgroupSize, [&](unsigned i) { return (pass + 1) * (i + 5); });
    CALL(hipMemUnmap(words, kBytes));
  }
  CALL(hipMemRelease(allocation));
  for (void* address : addresses) CALL(hipMemAddressFree(address, kBytes));
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> checks = {
      {"scratch", check_scratch},
      {"growing_scratch", check_growing_scratch},
      {"alternate_scratch", check_alternate_scratch},
      {"scratch_reclaim", check_scratch_reclaim},
      {"passing_assert", check_passing_assert},
      {"failing_assert", check_failing_assert},
      {"freed_managed_memory", check_freed_managed_memory},
      {"ipc", check_ipc},
      {"dmabuf_ipc", check_dmabuf_ipc},
      {"legacy_ipc", check_legacy_ipc},
      {"virtual_memory", check_virtual_memory},
  };
  if (argc == 2 && std::strcmp(argv[1], "--list") == 0) {
    for (const auto& check : checks) std::puts(check.first.c_str());
    return 0;
  }
  if (argc < 2) {
    std::fprintf(stderr, "usage: %s --list | CHECK...\n", argv[0]);
    return 2;
  }
  int exit_status = 0;
  for (int i = 1; i < argc; ++i) {
    if (checks.count(argv[i]) == 0) {
      std::fprintf(stderr, "unknown check '%s'; --list prints the names\n", argv[i]);
      return 2;
    }
    // A separate process lets each check fork and set variables before the runtime starts.
    const bool has_passed = wait_for_process(start_process(checks.at(argv[i]))) == 0;
    std::printf("%s %s\n", argv[i], has_passed ? "ok" : "FAILED");
    std::fflush(stdout);
    if (!has_passed) exit_status = 1;
  }
  return exit_status;
}
