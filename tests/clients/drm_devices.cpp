// Prints the results of libdrm's and AMDGPU_INFO's queries for each render node, as JSON.
#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <fcntl.h>
#include <xf86drm.h>

#include <bit>
#include <span>

#include "tests/clients/client.h"

namespace {

void print_device(const drmDevice& device) {
  const int fd = ::open(device.nodes[DRM_NODE_RENDER], O_RDWR);
  uint32_t major = 0, minor = 0;
  amdgpu_device_handle handle = nullptr;
  CALL(amdgpu_device_initialize(fd, &major, &minor, &handle));

  drm_amdgpu_info_device info{};
  drm_amdgpu_memory_info memory{};
  drm_amdgpu_info_hw_ip compute{};
  uint32_t load = 0, mec = 0, feature = 0;
  CALL(amdgpu_query_info(handle, AMDGPU_INFO_DEV_INFO, sizeof info, &info));
  CALL(amdgpu_query_info(handle, AMDGPU_INFO_MEMORY, sizeof memory, &memory));
  CALL(amdgpu_query_hw_ip_info(handle, AMDGPU_HW_IP_COMPUTE, 0, &compute));
  CALL(amdgpu_query_sensor_info(handle, AMDGPU_INFO_SENSOR_GPU_LOAD, sizeof load, &load));
  CALL(amdgpu_query_firmware_version(handle, AMDGPU_INFO_FW_GFX_MEC, 0, 0, &mec, &feature));
  CHECK(amdgpu_query_info(handle, 0x7f, sizeof load, &load) == -EINVAL);
  drm_amdgpu_info_vbios vbios{};
  drm_amdgpu_info request{reinterpret_cast<uint64_t>(&vbios), sizeof vbios, AMDGPU_INFO_VBIOS};
  request.vbios_info.type = AMDGPU_INFO_VBIOS_INFO;
  CALL(drmCommandWrite(fd, DRM_AMDGPU_INFO, &request, sizeof request));
  int first_xcc_cus = 0;
  for (const auto& engine : info.cu_bitmap) {
    for (const uint32_t mask : engine) first_xcc_cus += std::popcount(mask);
  }

  const drmPciBusInfo& bus = *device.businfo.pci;
  std::printf(R"({"address": "%04x:%02x:%02x.%u", "node": "%s", "device_id": %u, "revision": %u, )"
              R"("cus": %u, "first_xcc_cus": %d, "wave": %u, "gfx": %u, "mec": %u, "load": %u, )"
              R"("vram": %llu, "vram_used": %llu, "gtt": %llu, "vbios": "%s"})"
              "\n",
              bus.domain, bus.bus, bus.dev, bus.func, device.nodes[DRM_NODE_RENDER], info.device_id,
              info.pci_rev, info.cu_active_number, first_xcc_cus, info.wave_front_size,
              compute.hw_ip_version_major, mec, load, memory.vram.total_heap_size,
              memory.vram.heap_usage, memory.gtt.total_heap_size, vbios.vbios_pn);
  CALL(amdgpu_device_deinitialize(handle));
  ::close(fd);
}

}  // namespace

int main() {
  drmDevicePtr devices[256];
  const int count = drmGetDevices2(0, devices, std::size(devices));
  CHECK(count >= 0);
  for (const drmDevice* device : std::span(devices, count)) {
    const bool has_render_node = (device->available_nodes & 1 << DRM_NODE_RENDER) != 0;
    if (has_render_node && device->bustype == DRM_BUS_PCI &&
        device->deviceinfo.pci->vendor_id == 0x1002) {
      print_device(*device);
    }
  }
}
