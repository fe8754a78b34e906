#include "sim/devices/simulator.h"

#include "sim/drm/drm.h"
#include "sim/host/host_driver.h"
#include "sim/kfd/process.h"
#include "sim/support/device_file.h"

namespace kfdsim::sim {

Simulator::Simulator(const std::string& state_directory, std::string_view visible)
    : view_(state_directory, visible) {}

Simulator::~Simulator() = default;

Process& Simulator::get_process() {
  const std::lock_guard lock(process_creation_);
  if (process_) return *process_;
  auto created = std::make_unique<Process>(view_, unmap_monitor_);
  if (!created->machine->host_devices.empty()) host_ = std::make_unique<HostDriver>(*created);
  process_ = std::move(created);
  return *process_;
}

void Simulator::handle_open(DeviceNumber device, int fd) {
  if (device.major_number == kKfdMajor) {
    get_process();
  } else {
    const auto machine = view_.get_snapshot();
    check_or_throw_errno(machine->can_open_drm(device.minor_number), ENOENT);
    const auto real = machine->host_devices.find(device.minor_number);
    if (real != machine->host_devices.end()) return reopen_on_host(fd, real->second);
  }
  get_open_file_id(fd);
}

int Simulator::handle_ioctl(DeviceNumber device, int fd, Ioctl ioctl) {
  if (device.major_number == kDrmMajor) {
    const auto owner = [this]() -> Process& { return get_process(); };
    return handle_drm_ioctl({owner, *view_.get_snapshot(), view_.get_live_state(), sync_objects_,
                             fd, device.minor_number},
                            ioctl);
  }
  if (is_opened_by_this_process(fd)) {
    Process& owner = get_process();
    return host_ ? host_->handle_ioctl(ioctl) : owner.handle_ioctl(ioctl);
  }
  trace_result("ioctl", "kfd, through another process's descriptor", EBADF);
  return EBADF;
}

void* Simulator::handle_mmap(DeviceNumber device, int fd, const MapRequest& request) {
  if (device.major_number == kKfdMajor) {
    check_or_throw_errno(is_opened_by_this_process(fd), EBADF);
    Process& owner = get_process();
    return host_ ? host_->handle_mmap(request) : owner.handle_mmap(request);
  }
  Process& owner = get_process();
  const std::lock_guard lock(owner.scheduler);
  return owner.buffers.map_to_cpu(request);
}

void Simulator::lock_for_fork() {
  process_creation_.lock();
  if (process_) process_->scheduler.lock();
}

void Simulator::unlock_after_fork() {
  if (process_) process_->scheduler.unlock();
  process_creation_.unlock();
}

void Simulator::close_descriptors() {
  if (process_) {
    process_->buffers.close_descriptors();
    process_->doorbells.close_descriptor();
  }
  if (host_) host_->close_descriptor();
  unmap_monitor_.close_descriptor();
}

}  // namespace kfdsim::sim
