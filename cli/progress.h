// Progress messages for a terminal.
#pragma once

#include <ctime>
#include <optional>
#include <string_view>

namespace kfdsim::cli {

// While one exists, and once the program has run for a second, a line on standard error names
// `activity` every few seconds. Only one may exist at a time.
class Progress {
 public:
  explicit Progress(std::string_view activity);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { stop_timer(); }

  void stop_timer();

 private:
  std::optional<timer_t> timer_;
};

// Returns the result of `work`, with a Progress active during the call.
auto run_with_progress(std::string_view activity, const auto& work) {
  const Progress progress(activity);
  return work();
}

}  // namespace kfdsim::cli
