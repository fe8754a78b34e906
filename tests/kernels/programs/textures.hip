// HIP textures and surfaces, against the sampling rules of the CUDA and OpenCL specifications.
#include <algorithm>
#include <cmath>

#include "tests/kernels/programs/program.h"

namespace kfdsim::test {

#ifdef KFDSIM_ROCM6
// The HIP 5.2 headers give it C++ linkage, and the ROCm 6 library C linkage.
hipError_t create_surface(hipSurfaceObject_t*,
                          const hipResourceDesc*) asm("hipCreateSurfaceObject");
#else
constexpr auto create_surface = hipCreateSurfaceObject;
#endif

namespace {

constexpr int kWidth = 37, kHeight = 19, kDepth = 5, kSampleCount = 512;

float get_texel(int x, int y, int z = 0) {
  return static_cast<float>(compute_hash(x + 100 * y + 10000 * z) % 256);
}

std::vector<float> make_texels(int depth, int pitch = kWidth) {
  return generate_vector(pitch * kHeight * depth, [=](unsigned i) {
    return get_texel(i % pitch, i / pitch % kHeight, i / pitch / kHeight);
  });
}

// In texels, from two images before the first to two after the last. Each is an odd multiple of
// 1/16, so that no rounding moves it across a texel's edge.
float make_coordinate(unsigned seed, int size) {
  return (static_cast<int>(compute_hash(seed) % (40 * size)) - 16 * size + 0.5F) / 8;
}

// -1 for the border.
int wrap_index(hipTextureAddressMode mode, int index, int size) {
  const int in_two_periods = (index % (2 * size) + 2 * size) % (2 * size);
  switch (mode) {
    case hipAddressModeWrap: return in_two_periods % size;
    case hipAddressModeMirror:
      return in_two_periods < size ? in_two_periods : 2 * size - 1 - in_two_periods;
    case hipAddressModeClamp: return std::clamp(index, 0, size - 1);
    default: return index >= 0 && index < size ? index : -1;
  }
}

float sample_on_host(const hipTextureDesc& sampler, float3 position, int axis_count) {
  const float coordinates[] = {position.x, position.y, position.z};
  const int sizes[] = {kWidth, kHeight, kDepth};
  const bool is_linear = sampler.filterMode == hipFilterModeLinear;
  float sum = 0;
  for (int corner = 0; corner < (is_linear ? 1 << axis_count : 1); ++corner) {
    int indices[3] = {};
    float weight = 1;
    for (int axis = 0; axis < axis_count; ++axis) {
      const float shifted = coordinates[axis] - (is_linear ? 0.5F : 0),
                  fraction = shifted - std::floor(shifted);
      const int step = corner >> axis & 1;
      indices[axis] = wrap_index(sampler.addressMode[0],
                                 static_cast<int>(std::floor(shifted)) + step, sizes[axis]);
      if (is_linear) weight *= step == 1 ? fraction : 1 - fraction;
    }
    if (*std::min_element(indices, indices + 3) >= 0)
      sum += weight * get_texel(indices[0], indices[1], indices[2]);
  }
  return sum;
}

__global__ void sample_texture(hipTextureObject_t texture, int axis_count, bool is_normalized,
                               const float3* positions, float* results) {
  const float3 position = positions[get_global_id()];
  const float x = position.x / (is_normalized ? kWidth : 1),
              y = position.y / (is_normalized ? kHeight : 1),
              z = position.z / (is_normalized ? kDepth : 1);
  results[get_global_id()] = axis_count == 1   ? tex1D<float>(texture, x)
                             : axis_count == 2 ? tex2D<float>(texture, x, y)
                                               : tex3D<float>(texture, x, y, z);
}

hipTextureObject_t create_texture(const hipResourceDesc& resource, const hipTextureDesc& sampler) {
  hipTextureObject_t texture;
  CALL(hipCreateTextureObject(&texture, &resource, &sampler, nullptr));
  return texture;
}

void check_every_sampler(const hipResourceDesc& resource, int axis_count) {
  const auto positions = generate_vector(kSampleCount, [](unsigned i) {
    return float3{make_coordinate(3 * i, kWidth), make_coordinate(3 * i + 1, kHeight),
                  make_coordinate(3 * i + 2, kDepth)};
  });
  const DeviceArray<float3> device_positions(positions);
  const DeviceArray<float> results(kSampleCount);
  for (const auto mode :
       {hipAddressModeWrap, hipAddressModeMirror, hipAddressModeClamp, hipAddressModeBorder}) {
    for (const auto filter : {hipFilterModePoint, hipFilterModeLinear}) {
      hipTextureDesc sampler{{mode, mode, mode}, filter};
      sampler.normalizedCoords = mode == hipAddressModeWrap || mode == hipAddressModeMirror;
      const hipTextureObject_t texture = create_texture(resource, sampler);
      sample_texture<<<kSampleCount / 64, 64>>>(texture, axis_count, sampler.normalizedCoords,
                                                device_positions.get_data(), results.get_data());
      const std::vector<float> sampled = results.read_values();
      for (int i = 0; i < kSampleCount; ++i)
        CHECK(std::abs(sampled[i] - sample_on_host(sampler, positions[i], axis_count)) < 1e-3);
      CALL(hipDestroyTextureObject(texture));
    }
  }
}

hipResourceDesc describe_array(hipArray_t array) {
  hipResourceDesc resource{hipResourceTypeArray};
  resource.res.array.array = array;
  return resource;
}

template <typename T>
hipArray_t create_2d_array(const std::vector<T>& texels, int height) {
  const hipChannelFormatDesc format = hipCreateChannelDesc<T>();
  hipArray_t array;
  CALL(hipMallocArray(&array, &format, kWidth, height));
  CALL(hipMemcpy2DToArray(array, 0, 0, texels.data(), kWidth * sizeof(T), kWidth * sizeof(T),
                          std::max(height, 1), hipMemcpyHostToDevice));
  return array;
}

void test_arrays() {
  check_every_sampler(describe_array(create_2d_array(make_texels(1), 0)), 1);
  check_every_sampler(describe_array(create_2d_array(make_texels(1), kHeight)), 2);
}

void test_volume() {
  const hipChannelFormatDesc format = hipCreateChannelDesc<float>();
  std::vector<float> texels = make_texels(kDepth);
  hipMemcpy3DParms copy{};
  copy.extent = make_hipExtent(kWidth, kHeight, kDepth);
  CALL(hipMalloc3DArray(&copy.dstArray, &format, copy.extent, 0));
  copy.srcPtr = make_hipPitchedPtr(texels.data(), kWidth * sizeof(float), kWidth, kHeight);
  copy.kind = hipMemcpyHostToDevice;
  CALL(hipMemcpy3D(&copy));
  check_every_sampler(describe_array(copy.dstArray), 3);
}

void test_pitched_memory() {
  constexpr int kPitch = 128;
  const DeviceArray<float> texels(make_texels(1, kPitch));
  hipResourceDesc resource{hipResourceTypePitch2D};
  resource.res.pitch2D = {texels.get_data(), hipCreateChannelDesc<float>(), kWidth, kHeight,
                          kPitch * sizeof(float)};
  check_every_sampler(resource, 2);
}

__global__ void fetch_normalized(hipTextureObject_t texture, float4* results) {
  results[threadIdx.x] = tex1Dfetch<float4>(texture, threadIdx.x);
}

void test_linear_memory() {
  const auto bytes =
      generate_vector(4 * 64, [](unsigned i) { return static_cast<unsigned char>(i); });
  const DeviceArray<unsigned char> texels(bytes);
  hipResourceDesc resource{hipResourceTypeLinear};
  // In HIP 5.2, hipCreateChannelDesc<uchar4>() describes signed channels.
  resource.res.linear = {
      texels.get_data(), {8, 8, 8, 8, hipChannelFormatKindUnsigned}, bytes.size()};
  hipTextureDesc sampler{};
  sampler.readMode = hipReadModeNormalizedFloat;
  const DeviceArray<float> results(bytes.size());
  fetch_normalized<<<1, 64>>>(create_texture(resource, sampler),
                              reinterpret_cast<float4*>(results.get_data()));
  CHECK(results.read_values() ==
        generate_vector(bytes.size(), [](unsigned i) { return i / 255.0F; }));
}

__global__ void add_coordinates(hipSurfaceObject_t surface) {
  float value;
  surf2Dread(&value, surface, threadIdx.x * sizeof value, blockIdx.x);
  surf2Dwrite(value + threadIdx.x + 1000 * blockIdx.x, surface, threadIdx.x * sizeof value,
              blockIdx.x);
}

void test_surface() {
  std::vector<float> texels = make_texels(1);
  const hipResourceDesc resource = describe_array(create_2d_array(texels, kHeight));
  hipSurfaceObject_t surface;
  CALL(create_surface(&surface, &resource));
  add_coordinates<<<kHeight, kWidth>>>(surface);
  constexpr size_t kRowBytes = kWidth * sizeof(float);
  CALL(hipMemcpy2DFromArray(texels.data(), kRowBytes, resource.res.array.array, 0, 0, kRowBytes,
                            kHeight, hipMemcpyDeviceToHost));
  CHECK(texels == generate_vector(texels.size(), [](unsigned i) {
          return get_texel(i % kWidth, i / kWidth) + i % kWidth + 1000 * (i / kWidth);
        }));
}

}  // namespace
}  // namespace kfdsim::test

int main(int argc, char** argv) {
  using namespace kfdsim::test;
  return run_scenarios(argc, argv,
                       {{"arrays", test_arrays},
                        {"volume", test_volume},
                        {"pitched_memory", test_pitched_memory},
                        {"linear_memory", test_linear_memory},
                        {"surface", test_surface}});
}
