#include "control/controller.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>
#include <format>
#include <system_error>

#include "common/error.h"
#include "control/attribute_writes.h"
#include "control/commands.h"
#include "control/hardware_changes.h"
#include "control/socket/control_socket.h"

namespace kfdsim {
namespace {

constexpr int kTickMilliseconds = 50;

sigset_t get_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  return signals;
}

}  // namespace

void block_stop_signals() {
  const sigset_t signals = get_stop_signals();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

Controller::Controller(Machine machine, std::string state_directory)
    : machine_(std::make_shared<Machine>(std::move(machine))),
      state_directory_(std::move(state_directory)),
      live_(LiveState::create(state_directory_)),
      schedule_(parse_schedule(*machine_)),
      wake_(::eventfd(0, EFD_CLOEXEC)) {
  write_machine(state_directory_, *machine_);
  listener_ = listen_for_commands(state_directory_);
}

void Controller::check_idle(IdleRequirement requirement, const Machine& changed) const {
  if (requirement == IdleRequirement::none) return;
  const Usage usage = live_.get_usage();
  if (usage.empty()) return;
  std::string reason = std::format("process {} has /dev/kfd open", usage[0].pid);
  if (requirement == IdleRequirement::if_hardware_changes) {
    const auto part = find_hardware_change(*machine_, changed);
    if (!part) return;
    reason = std::format("the driver cannot make this change to {} while {}", *part, reason);
  }
  throw std::system_error(EBUSY, std::generic_category(), reason);
}

void Controller::apply_change(Change change) {
  if (change.requires_fuse && !presenter_.uses_fuse) {
    throw_no_effect("a fault on this file can only be injected with --mode fuse");
  }
  if (change.reloads_driver) change.edits = deferred_edits_;
  // Resolving comes first, because the driver returns EINVAL in preference to EBUSY.
  const SharedMachine changed =
      change.edits.empty()
          ? machine_
          : std::make_shared<const Machine>(apply_live_edits(*machine_, change.edits));
  check_idle(change.idle_requirement, *changed);
  if (changed != machine_) {
    presenter_.publish_machine(changed);
    machine_ = changed;
    write_machine(state_directory_, *machine_);
    live_.announce_machine_change();
  }
  if (change.reloads_driver) deferred_edits_.clear();
  deferred_edits_.append_range(change.deferred_edits);
  if (change.notify_clients) change.notify_clients(live_);
}

void Controller::write_attribute(const std::string& path, const std::string& text) {
  apply_change(parse_attribute_write(*machine_, path, text));
}

void Controller::handle_command() {
  handle_client(listener_, [&](std::span<const std::string> arguments) {
    if (arguments.size() == 1 && arguments[0] == kStopCommand) return request_stop();
    apply_change(parse_command(*machine_, arguments));
  });
}

void Controller::post_job(std::function<void()> job) {
  const std::lock_guard lock(jobs_mutex_);
  jobs_.push_back(std::move(job));
  ::eventfd_write(wake_.get(), 1);
}

void Controller::request_stop() {
  post_job([this] { stopping_ = true; });
}

void Controller::run_jobs() {
  eventfd_t count = 0;
  ::eventfd_read(wake_.get(), &count);
  std::unique_lock lock(jobs_mutex_);
  const auto jobs = std::exchange(jobs_, {});
  lock.unlock();
  for (const auto& job : jobs) job();
}

int Controller::run_due_commands(std::chrono::steady_clock::time_point start) {
  for (; !schedule_.empty(); schedule_.pop_front()) {
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(
        start + schedule_.front().delay - std::chrono::steady_clock::now());
    if (wait.count() > 0) return static_cast<int>(std::min<int64_t>(wait.count(), INT32_MAX));
    try {
      apply_change(parse_command(*machine_, schedule_.front().arguments));
    } catch (const std::exception& error) {
      print_warning(std::format("a scheduled command failed: {}", error.what()));
    }
  }
  return -1;
}

void Controller::run_event_loop(Presenter presenter) {
  presenter_ = std::move(presenter);
  const sigset_t signals = get_stop_signals();
  const UniqueFd signal_source(::signalfd(-1, &signals, SFD_CLOEXEC));
  const auto start = std::chrono::steady_clock::now();
  while (!stopping_) {
    int timeout = run_due_commands(start);
    if (presenter_.tick && (timeout < 0 || timeout > kTickMilliseconds))
      timeout = kTickMilliseconds;
    std::array<pollfd, 3> sources = {
        {{listener_.get(), POLLIN}, {wake_.get(), POLLIN}, {signal_source.get(), POLLIN}}};
    ::poll(sources.data(), sources.size(), timeout);
    if (sources[0].revents != 0) handle_command();
    if (sources[1].revents != 0) run_jobs();
    if (sources[2].revents != 0 || (presenter_.tick && !presenter_.tick(live_.get_usage()))) break;
  }
}

}  // namespace kfdsim
