#include "tests/support/support.h"

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <format>
#include <fstream>
#include <sstream>

namespace kfdsim::test {
namespace {

namespace fs = std::filesystem;

std::string get_environment_variable(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

std::string resolve_existing_path(const fs::path& path) {
  return fs::exists(path) ? fs::canonical(path).string() : "";
}

}  // namespace

std::string read_file_or_empty(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

TempDir::TempDir(const char* parent)
    : path_((parent != nullptr ? parent : fs::temp_directory_path()) / "kfdsim-test.XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempDir::write(std::string_view name, std::string_view content) const {
  const fs::path file = *this / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

std::ostream& operator<<(std::ostream& stream, const ProcessResult& result) {
  return stream << "status " << result.status << "\nstdout:\n"
                << result.out << "\nstderr:\n"
                << result.err;
}

ProcessResult run_shell(const std::string& command) {
  const TempDir directory;
  const std::string line = std::format(
      "PATH='{}/bin':$PATH:/usr/sbin timeout -s KILL 120 bash {} </dev/null >{} 2>{}",
      KFDSIM_BINARY_DIR, directory.write("command", command), directory / "out", directory / "err");
  const int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file_or_empty(directory / "out"), read_file_or_empty(directory / "err")};
}

std::string find_shared_path(std::string_view relative) {
  return resolve_existing_path(
      fs::path(get_environment_variable("KFDSIM_SHARED", KFDSIM_SOURCE_DIR "/../shared")) /
      relative);
}

std::string find_program(std::string_view name) {
  const std::string found = run_shell(std::format("command -v {}", name)).out;
  return found.substr(0, found.find('\n'));
}

std::string find_conda_environment(std::string_view environment) {
  const std::string home = get_environment_variable("HOME", "");
  return resolve_existing_path(
      fs::path(get_environment_variable("KFDSIM_CONDA", home + "/.cache/kfdsim/conda")) /
      environment);
}

}  // namespace kfdsim::test
