// Shared by all tests: temporary directories, a shell, and lookups of optional inputs.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <format>
#include <string>
#include <string_view>

namespace kfdsim::test {

// A directory that is removed, with its contents, by scope.
class TempDir {
 public:
  // Use /dev/shm as `parent` for thousands of small files.
  explicit TempDir(const char* parent = nullptr);
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return std::format("{}/{}", path_, name); }
  // Creates missing parents, and returns the file's path.
  std::string write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

// Empty if it cannot be read.
std::string read_file_or_empty(const std::string& path);

struct ProcessResult {
  int status = 0;  // 128 + the signal if one killed it
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const ProcessResult& result);

// Runs a bash command with the built kfdsim first on PATH, and kills it after two minutes.
ProcessResult run_shell(const std::string& command);

// Empty where it is absent: the directory of real captures (KFDSIM_SHARED, or ../shared), a program
// on PATH, and a conda environment of scripts/conda-environments.txt.
std::string find_shared_path(std::string_view relative = "");
std::string find_program(std::string_view name);
std::string find_conda_environment(std::string_view environment);

}  // namespace kfdsim::test

// Skips the test, saying what it lacks, unless one of the lookups above found something.
#define KFDSIM_REQUIRE(lookup) \
  if ((lookup).empty()) GTEST_SKIP() << "needs " #lookup
