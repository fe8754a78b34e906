// A state directory in the temporary directory, for a machine that has no tmpfs of its own.
#pragma once

#include <string>

#include "common/unique_fd.h"

namespace kfdsim {

// Sixteen random hexadecimal digits.
std::string generate_random_name();

// An absolute path that does not exist yet.
std::string make_temporary_path();

// Removes this user's directories whose owning processes were killed.
void remove_abandoned_directories();

// Creates and locks a directory, and removes it on destruction.
class TemporaryDirectory {
 public:
  TemporaryDirectory(std::string path, mode_t mode);
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

 private:
  std::string path_;
  UniqueFd lock_;
};

// Takes an exclusive flock on a directory. Unless `wait` is set, returns an invalid descriptor if
// another process holds the lock.
UniqueFd lock_directory(const std::string& path, bool wait = false);

}  // namespace kfdsim
