// A timer's signal handler prints the progress. A thread would break `run`, because a multithreaded
// process cannot enter a user namespace, whereas a timer is removed by fork and exec.
#include "cli/progress.h"

#include <unistd.h>

#include <csignal>
#include <format>

#include "common/files.h"
#include "common/text.h"

namespace kfdsim::cli {
namespace {

constexpr time_t kSecondsBetweenLines = 2;

timespec get_monotonic_time() {
  timespec now = {};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  return now;
}

const timespec kProgramStart = get_monotonic_time();
std::string progress_line;

void print_progress(int /*signal*/) {
  const int saved_errno = errno;
  const timespec now = get_monotonic_time();
  char seconds[24];
  char* const end = std::format_to(
      seconds, "{}",
      now.tv_sec - kProgramStart.tv_sec - (now.tv_nsec < kProgramStart.tv_nsec ? 1 : 0));
  write_all(STDERR_FILENO, progress_line);
  write_all(STDERR_FILENO, {seconds, end});
  write_all(STDERR_FILENO, " s)\n");
  errno = saved_errno;
}

}  // namespace

Progress::Progress(std::string_view activity) {
  if (::isatty(STDERR_FILENO) == 0) return;
  progress_line = std::format("kfdsim: {} (", escape_unprintable(activity));
  // SIGURG is ignored by default, so one that is still pending at exec harms no command.
  sigevent event = {.sigev_signo = SIGURG, .sigev_notify = SIGEV_SIGNAL};
  std::signal(SIGURG, print_progress);
  if (timer_t timer = {}; ::timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) timer_ = timer;
  const itimerspec times = {.it_interval = {kSecondsBetweenLines, 0},
                            .it_value = {kProgramStart.tv_sec + 1, kProgramStart.tv_nsec}};
  if (timer_) ::timer_settime(*timer_, TIMER_ABSTIME, &times, nullptr);
}

void Progress::stop_timer() {
  if (timer_) ::timer_delete(*timer_);
  timer_.reset();
}

}  // namespace kfdsim::cli
