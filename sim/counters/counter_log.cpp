#include "sim/counters/counter_log.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include <format>

#include "common/unique_fd.h"
#include "sim/support/report.h"

namespace kfdsim::sim {
namespace {

std::string format_csv_row(const std::string& prefix, const std::string& name, const Counts& counts,
                           bool is_first) {
  std::string header = "pid,gpu_id,queue,name", row = prefix + ",\"";
  // The apostrophe keeps a spreadsheet from evaluating the name as a formula.
  row += (name.find_first_of("=+-@") == 0 ? "'" : "") + name + '"';
  for (size_t kind = 0; kind < std::size(kCountNames); ++kind) {
    header += std::format(",{}", kCountNames[kind]);
    row += std::format(",{}", counts[static_cast<Count>(kind)]);
  }
  return (is_first ? header + '\n' : "") + row + '\n';
}

std::string format_json_row(const std::string& prefix, const std::string& name,
                            const Counts& counts, bool is_first) {
  std::string row = (is_first ? "\n" : ",\n") + prefix + ", \"name\": \"" + name + '"';
  for (size_t kind = 0; kind < std::size(kCountNames); ++kind)
    row += std::format(", \"{}\": {}", kCountNames[kind], counts[static_cast<Count>(kind)]);
  return row + "}]\n";
}

}  // namespace

void log_counts(const char* path, uint32_t gpu_id, uint32_t queue, const std::string& name,
                const Counts& counts) {
  // open() would enter this library's wrapper and add a trace line.
  const UniqueFd file(static_cast<int>(::syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC)));
  if (!file || ::flock(file.get(), LOCK_EX) != 0)
    return log_write_error_once(OutputFile::counters, path, errno);
  char first_character = 0;
  const bool is_json = ::read(file.get(), &first_character, 1) == 1 && first_character == '[';
  // A JSON row overwrites the closing bracket.
  const std::string_view terminator = is_json ? "]\n" : "";
  const off_t row_offset = ::lseek(file.get(), -std::ssize(terminator), SEEK_END);
  const std::string row =
      is_json ? format_json_row(std::format(R"({{"pid": {}, "gpu_id": {}, "queue": {})", ::getpid(),
                                            gpu_id, queue),
                                name, counts, row_offset == 1)
              : format_csv_row(std::format("{},{},{}", ::getpid(), gpu_id, queue), name, counts,
                               row_offset == 0);
  const int error = write_all_bytes(file.get(), row);
  if (error == 0) return;
  // Remove the partial row, so that the file remains valid.
  if (::ftruncate(file.get(), row_offset + std::ssize(terminator)) == 0 &&
      ::lseek(file.get(), row_offset, SEEK_SET) >= 0) {
    write_all_bytes(file.get(), terminator);
  }
  log_write_error_once(OutputFile::counters, path, error);
}

}  // namespace kfdsim::sim
