// The only writer of a machine's state directory. It applies commands, sysfs writes and the
// schedule, one change at a time.
#pragma once

#include <chrono>
#include <deque>
#include <mutex>

#include "common/unique_fd.h"
#include "control/changes.h"
#include "control/live_config.h"
#include "control/machine_file.h"

namespace kfdsim {

// Publishes the machine's tree to clients.
struct Presenter {
  // Returns when no reader can see the old machine. An exception cancels the change.
  std::function<void(const SharedMachine&)> publish_machine;
  // Optional. Called about twenty times a second; returning false ends the event loop.
  std::function<bool(const Usage&)> tick;
  // False if the tree is plain files, where only the preloaded library injects faults.
  bool uses_fuse = false;
};

class Controller {
 public:
  // Fills `state_directory` and starts listening. `machine` must have passed check_live_config().
  Controller(Machine machine, std::string state_directory);

  // Runs until request_stop(), kStopCommand, or a signal that block_stop_signals() blocked.
  void run_event_loop(Presenter presenter);

  // Thread-safe. The job runs inside run_event_loop().
  void post_job(std::function<void()> job);
  void request_stop();

  // Only from a job. Throws as parse_attribute_write() does.
  void write_attribute(const std::string& path, const std::string& text);

  const SharedMachine& get_machine() const { return machine_; }
  const std::string& get_state_directory() const { return state_directory_; }

 private:
  void check_idle(IdleRequirement requirement, const Machine& changed) const;
  void apply_change(Change change);
  void handle_command();
  void run_jobs();
  // Returns the milliseconds until the next command is due, or -1.
  int run_due_commands(std::chrono::steady_clock::time_point start);

  SharedMachine machine_;
  const std::string state_directory_;
  LiveState live_;
  Presenter presenter_;
  std::deque<ScheduledCommand> schedule_;
  std::vector<Edit> deferred_edits_;
  UniqueFd listener_;
  UniqueFd wake_;
  std::mutex jobs_mutex_;
  std::vector<std::function<void()>> jobs_;
  bool stopping_ = false;
};

// Call before starting threads, so that SIGINT, SIGTERM and SIGHUP end the event loop cleanly.
void block_stop_signals();

}  // namespace kfdsim
