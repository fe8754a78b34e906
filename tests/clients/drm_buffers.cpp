// Uses libdrm as ROCr 7.2 and later do: buffer metadata for IPC, and timeline sync objects.
// Requires the dma-buf export of ROCr 6.
#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <xf86drm.h>

#include "tests/clients/hsa_support.h"

namespace kfdsim::test {
namespace {

amdgpu_device_handle open_first_device() {
  uint32_t major = 0, minor = 0;
  amdgpu_device_handle device = nullptr;
  CALL(amdgpu_device_initialize(::open("/dev/dri/renderD128", O_RDWR), &major, &minor, &device));
  return device;
}

void check_metadata() {
  constexpr size_t kBytes = size_t{4} << 20;
  const Hsa hsa;
  const auto export_dmabuf = reinterpret_cast<int (*)(void*, size_t, int*, uint64_t*)>(
      ::dlsym(RTLD_DEFAULT, "hsa_amd_portable_export_dmabuf"));
  int dmabuf = -1;
  uint64_t offset = 0;
  CHECK(export_dmabuf != nullptr);
  CALL(export_dmabuf(Hsa::allocate_memory(hsa.gpus[0], kBytes), kBytes, &dmabuf, &offset));

  // Each import has its own GEM handle.
  amdgpu_bo_import_result imported{};
  CALL(amdgpu_bo_import(open_first_device(), amdgpu_bo_handle_type_dma_buf_fd, dmabuf, &imported));
  amdgpu_bo_metadata metadata{.size_metadata = 4, .umd_metadata = {77}};
  CALL(amdgpu_bo_set_metadata(imported.buf_handle, &metadata));
  CALL(amdgpu_bo_free(imported.buf_handle));
  CALL(amdgpu_bo_import(open_first_device(), amdgpu_bo_handle_type_dma_buf_fd, dmabuf, &imported));
  amdgpu_bo_info info{};
  CALL(amdgpu_bo_query_info(imported.buf_handle, &info));
  CHECK(imported.alloc_size == kBytes && info.alloc_size == kBytes);
  CHECK(info.preferred_heap == AMDGPU_GEM_DOMAIN_VRAM);
  CHECK(info.metadata.size_metadata == 4 && info.metadata.umd_metadata[0] == 77);
}

void check_timeline() {
  amdgpu_device_handle device = open_first_device();
  uint32_t handle = 0;
  uint64_t point = 7, next_point = 8, signaled_point = 0;
  CALL(amdgpu_cs_create_syncobj2(device, 0, &handle));
  CALL(amdgpu_cs_syncobj_timeline_signal(device, &handle, &point, 1));
  CALL(amdgpu_cs_syncobj_timeline_wait(device, &handle, &point, 1, INT64_MAX, 0, nullptr));
  CHECK(amdgpu_cs_syncobj_timeline_wait(device, &handle, &next_point, 1, 0,
                                        DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT, nullptr) == -ETIME);
  CALL(amdgpu_cs_syncobj_query(device, &handle, &signaled_point, 1));
  CHECK(signaled_point == point);
  CALL(amdgpu_cs_destroy_syncobj(device, handle));
}

}  // namespace
}  // namespace kfdsim::test

int main(int argc, char** argv) {
  using namespace kfdsim::test;
  return run_scenarios(argc, argv, {{"metadata", check_metadata}, {"timeline", check_timeline}});
}
