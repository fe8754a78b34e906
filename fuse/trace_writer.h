// The FUSE server's end of the `run --trace` file.
#pragma once

#include <string>
#include <string_view>

#include "common/unique_fd.h"

namespace kfdsim {

class TraceWriter {
 public:
  // Call it before starting the daemon, which has another session and no standard error. `path` is
  // the absolute path of `file`.
  TraceWriter(UniqueFd file, std::string path);

  // After a failure it writes no more lines, and reports the error unless a client already has. The
  // working directory must be the state directory.
  void write_line(std::string_view line);

 private:
  UniqueFd file_;
  std::string path_;
  UniqueFd error_stream_;
  pid_t session_ = ::getsid(0);
};

}  // namespace kfdsim
