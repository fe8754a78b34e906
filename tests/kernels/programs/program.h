// Helpers shared by the HIP test programs.
#pragma once

// Debian's HIP 5.2 headers call this, and the device libraries of ROCm 6 no longer define it.
#ifdef KFDSIM_ROCM6
extern "C" __attribute__((device, used, weak)) void __atomic_work_item_fence(unsigned, int,
                                                                             int scope) {
  if (scope <= 1) {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
  } else {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
  }
}
#endif

#include <hip/hip_runtime.h>

#include <vector>

#include "tests/clients/client.h"

namespace kfdsim::test {

template <typename T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
    CALL(hipMalloc(&data_, size_ * sizeof(T)));
    CALL(hipMemcpy(data_, values.data(), size_ * sizeof(T), hipMemcpyHostToDevice));
  }
  explicit DeviceArray(size_t size) : DeviceArray(std::vector<T>(size)) {}
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { CALL(hipFree(data_)); }

  T* get_data() const { return data_; }
  std::vector<T> read_values() const {
    std::vector<T> values(size_);
    CALL(hipGetLastError());
    CALL(hipMemcpy(values.data(), data_, size_ * sizeof(T), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  size_t size_;
};

template <typename T, unsigned kSize>
using VectorOf = T __attribute__((ext_vector_type(kSize)));

template <typename Make>
auto generate_vector(size_t count, Make make) {
  std::vector<decltype(make(0U))> values(count);
  for (unsigned i = 0; i < count; ++i) values[i] = make(i);
  return values;
}

__host__ __device__ inline unsigned compute_hash(unsigned x) {
  x = (x ^ x >> 16) * 0x7feb352dU;
  x = (x ^ x >> 15) * 0x846ca68bU;
  return x ^ x >> 16;
}

__device__ inline unsigned get_global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

}  // namespace kfdsim::test
