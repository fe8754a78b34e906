// Prints a line for each GPU that HIP finds, after checking that memory on it is accounted for.
#include <hip/hip_runtime_api.h>
// HIP 5.2 defines this, and libstdc++ uses it as an attribute's name.
#undef __noinline__

#include "tests/clients/client.h"

int main() {
  constexpr size_t kBytes = size_t{1} << 30;
  int count = 0;
  const hipError_t status = hipGetDeviceCount(&count);
  CHECK(status == hipSuccess || status == hipErrorNoDevice);
  // Before HIP 6, hipFree creates the null stream, which runs a kernel.
  int version = 0;
  const bool can_free = hipRuntimeGetVersion(&version) == hipSuccess && version >= 60'000'000;
  for (int device = 0; device < count; ++device) {
    hipDeviceProp_t properties{};
    CALL(hipGetDeviceProperties(&properties, device));
    CALL(hipSetDevice(device));

    size_t total = 0, before = 0, during = 0, after = 0;
    void* buffer = nullptr;
    CALL(hipMemGetInfo(&before, &total));
    CALL(hipMalloc(&buffer, kBytes));
    CALL(hipMemGetInfo(&during, &total));

    CHECK(total == properties.totalGlobalMem && before <= total);
    CHECK(before >= during + kBytes);
    if (can_free) {
      CALL(hipFree(buffer));
      CALL(hipMemGetInfo(&after, &total));
      CHECK(after >= during + kBytes);
    }
    CHECK(hipMalloc(&buffer, total + kBytes) == hipErrorOutOfMemory);

    std::printf("%04x:%02x:%02x %s processors=%d wave=%d lds=%zu memory=%zu\n",
                properties.pciDomainID, properties.pciBusID, properties.pciDeviceID,
                properties.gcnArchName, properties.multiProcessorCount, properties.warpSize,
                properties.sharedMemPerBlock, total);
  }
}
