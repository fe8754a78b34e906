// /sys/class/drm, the amdgpu_xcp platform devices, and /dev/dri.

#include <format>

#include "common/device_marker.h"
#include "generator/sysfs/sysfs.h"

namespace kfdsim {
namespace {

// `udev_path` is the parent's name in /dev/dri/by-path.
void add_minors(Tree& root, const std::string& parent, const std::string& udev_path,
                uint32_t card_minor, uint32_t render_minor, bool visible) {
  const auto add = [&](const std::string& name, uint32_t minor, std::string_view role) {
    add_class_device(root, parent, "drm", name);
    add_device_node(root, std::format("{}/drm/{}", parent, name), "dri/" + name, kDrmMajor, minor,
                    visible);
    if (!visible) return;
    root.add_host_directory("dev/dri/by-path")
        .add_link(std::format("{}-{}", udev_path, role), "../" + name);
  };
  add(std::format("card{}", card_minor), card_minor, "card");
  if (render_minor != 0) add(std::format("renderD{}", render_minor), render_minor, "render");
}

std::string add_partition_device(Tree& root, const std::string& name) {
  const std::string path = "sys/devices/platform/" + name;
  // With a dot, the number is an instance id and no part of the device's name.
  const std::string alias = "platform:" + name.substr(0, name.find('.'));
  Tree& device = root.add_host_directory("sys/devices/platform").add_directory(name);
  device.add_file("modalias", alias + "\n");
  device.add_file("uevent", std::format("MODALIAS={}\n", alias), 0644);
  device.add_file("driver_override", "(null)\n", 0644);
  add_power_files(device, "unsupported");
  root.add_link_to(path + "/subsystem", "sys/bus/platform");
  root.add_host_directory("sys/bus/platform/devices");
  root.add_link_to("sys/bus/platform/devices/" + name, path);
  return path;
}

}  // namespace

void add_drm(Tree& root, const Machine& machine) {
  root.add_host_directory("sys/class/drm").add_file("version", "drm 1.1.0 20060810\n");
  for (const auto& other : machine.other_devices) {
    add_minors(root, get_pci_path(root, other->pci_address), "pci-" + other->pci_address,
               other->drm_card, other->drm_render_minor, true);
  }
  for (const auto& drm : machine.drm_devices) {
    const std::string& address = machine.cards[drm->card]->pci_address;
    const std::string xcp =
        std::format("amdgpu_xcp{}{}", machine.driver->xcp_dot_names ? '.' : '_', drm->xcp_index);
    const bool own = drm->partition == 0;
    add_minors(root, own ? get_pci_path(root, address) : add_partition_device(root, xcp),
               own ? "pci-" + address : "platform-" + xcp, drm->card_minor, drm->render_minor,
               drm->visible);
    Tree* unused = own || drm->node >= 0
                       ? nullptr
                       : root.find(std::format("dev/dri/renderD{}", drm->render_minor));
    if (unused != nullptr) unused->faults.open = ENOENT;
  }
}

}  // namespace kfdsim
