#include "fuse/trace_writer.h"

#include <fcntl.h>

#include <cerrno>
#include <format>

#include "common/files.h"
#include "common/text.h"
#include "control/state/write_errors.h"

namespace kfdsim {

TraceWriter::TraceWriter(UniqueFd file, std::string path)
    : file_(std::move(file)),
      path_(std::move(path)),
      error_stream_(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) {}

void TraceWriter::write_line(std::string_view line) {
  if (!file_ || write_all(file_.get(), line)) return;
  const int error = errno;
  file_.reset();
  if (!claim_write_error_marker(".", session_, path_)) return;
  write_all(error_stream_.get(),
            std::format("kfdsim: cannot write the trace file {}: {}; it will be incomplete\n",
                        path_, get_errno_name(error)));
}

}  // namespace kfdsim
