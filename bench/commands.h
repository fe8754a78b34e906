// Timing whole programs, and the client that benchmarks run on a machine.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <format>

#include "bench/report.h"
#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "generator/generator.h"

namespace kfdsim::bench {

using CommandLine = std::vector<std::string>;

inline const std::string kKfdsim = KFDSIM_BINARY_DIR "/bin/kfdsim";
inline const std::string kTopology = "/" + std::string(kTopologyPath);

inline CommandLine operator+(CommandLine first, const CommandLine& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Spawns the command without a shell, whose start would dominate the time. Discards its output.
inline double time_command(CommandLine words, int expected_status = 0) {
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&quiet, fd, "/dev/null", O_WRONLY, 0);
  }
  int status = -1;
  const double elapsed = measure_seconds([&] {
    pid_t child = 0;
    if (posix_spawnp(&child, argv[0], &quiet, nullptr, argv.data(), environ) == 0) {
      ::waitpid(child, &status, 0);
    }
  });
  posix_spawn_file_actions_destroy(&quiet);
  if (status != W_EXITCODE(expected_status, 0))
    throw_error("command failed: {}", format_list(words, " "));
  return elapsed;
}

inline Comparison compare_commands(int rounds, const CommandLine& ours,
                                   const CommandLine& baseline) {
  return compare_alternately(
      rounds, [&] { return time_command(ours); }, [&] { return time_command(baseline); });
}

inline std::string format_milliseconds(const Comparison& times) {
  return std::format("{:.1f} ms against {:.1f} ms", times.ours * 1e3, times.baseline * 1e3);
}

inline bool read_file_with_stdio(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "r");
  if (file == nullptr) return false;
  char buffer[4096];
  const size_t size = std::fread(buffer, 1, sizeof buffer, file);
  std::fclose(file);
  return size != 0;
}

// Adds the paths of the files that it could read to `files`.
inline CommandLine read_tree(const std::string& directory, CommandLine files = {}) {
  for (const std::string& name : list_directory(directory)) {
    const std::string path = join_path(directory, name);
    struct stat status = {};
    if (::lstat(path.c_str(), &status) != 0) continue;
    if (S_ISDIR(status.st_mode)) files = read_tree(path, std::move(files));
    if (S_ISREG(status.st_mode) && read_file_with_stdio(path)) files.push_back(path);
  }
  return files;
}

// As libhsakmt does: it lists only the numbered directories, and knows the names of their files.
inline size_t read_known_files(const std::string& directory) {
  size_t files = 0;
  for (const std::string& number : list_directory(directory)) {
    const std::string entry = join_path(directory, number);
    files += read_file_with_stdio(entry + "/properties");
    if (!directory.ends_with("/nodes")) continue;
    for (const char* name : {"/gpu_id", "/name"}) files += read_file_with_stdio(entry + name);
    for (const char* list : {"/mem_banks", "/caches", "/io_links", "/p2p_links"}) {
      files += read_known_files(entry + list);
    }
  }
  return files;
}

inline size_t count_files(const Tree& tree) {
  size_t files = 0;
  tree.visit_entries([&](const std::string&, const Tree& entry) { files += entry.is_file(); });
  return files;
}

inline std::string get_executable_path() { return read_link("/proc/self/exe"); }

// A command that reads the whole topology once, and fails unless it finds all of `topology`'s
// files.
inline CommandLine make_reader_command(const Tree& topology, bool walks = true) {
  return {get_executable_path(), walks ? "walk" : "read", std::to_string(count_files(topology))};
}

// The body of a benchmark's main(), which also serves as that command.
inline int run_benchmark_main(int argc, char** argv,
                              void (*measure)(const CommandLine& arguments)) try {
  const CommandLine arguments(argv + 1, argv + argc);
  if (argc == 3 && arguments[0] == "walk") return read_tree(kTopology).size() < std::stoul(argv[2]);
  if (argc == 3 && arguments[0] == "read") {
    return read_file_with_stdio(kTopology + "/generation_id") +
               read_file_with_stdio(kTopology + "/system_properties") +
               read_known_files(kTopology + "/nodes") <
           std::stoul(argv[2]);
  }
  measure(arguments);
  return get_exit_status();
} catch (const std::exception& error) {
  print_warning(error.what());
  return 1;
}

}  // namespace kfdsim::bench
