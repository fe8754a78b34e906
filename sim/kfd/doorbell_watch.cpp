#include "sim/kfd/doorbell_watch.h"

#include <poll.h>

#include "sim/support/userfault_file.h"

namespace kfdsim::sim {
namespace {

bool set_protection(const UniqueFd& faults, std::span<std::byte> view, bool on) {
  return send_userfault_ioctl(
      faults, userfault::kProtect,
      userfault::Protect{reinterpret_cast<uint64_t>(view.data()), view.size(), on});
}

}  // namespace

void DoorbellWatch::add_mapping(std::span<std::byte> view) {
  const std::lock_guard lock(mutex_);
  if (is_unavailable_) return;
  if (!faults_) {
    faults_ = open_userfault_file(userfault::kProtectSharedMemory);
    is_unavailable_ = !faults_;
  }
  is_unavailable_ |= !send_userfault_ioctl(
      faults_, userfault::kRegister,
      userfault::Register{reinterpret_cast<uint64_t>(view.data()), view.size()});
  views_.push_back(view);
  if (is_protected_) set_all_protected(true);
}

// The ioctl fails for a mapping that the client has unmapped, which is then forgotten.
void DoorbellWatch::set_all_protected(bool on) {
  is_protected_ = on;
  std::erase_if(views_, [&](auto view) { return !set_protection(faults_, view, on); });
}

bool DoorbellWatch::enable_protection() {
  const std::lock_guard lock(mutex_);
  if (!is_unavailable_) set_all_protected(true);
  return !is_unavailable_ && !views_.empty();
}

bool DoorbellWatch::wait_for_store(std::chrono::milliseconds timeout) const {
  pollfd watched{faults_.get(), POLLIN};
  return ::poll(&watched, 1, timeout.count()) != 0;
}

void DoorbellWatch::disable_protection() {
  const std::lock_guard lock(mutex_);
  if (is_protected_) set_all_protected(false);
}

}  // namespace kfdsim::sim
