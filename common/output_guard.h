// Prevents a command from overwriting one of its own inputs, or from writing one file twice.
//
// The command line parser registers every output before the command runs, and each input is checked
// when it is read, which covers the files that other inputs refer to. The registry is process-wide,
// and must be filled before any thread starts.
#pragma once

#include <fcntl.h>

#include <string>

namespace kfdsim {

// `label` identifies the output in messages, such as "--svg a.svg". `path` is a file or a
// directory, and need not exist. Throws if an earlier output is the same file. Pipes and devices
// are ignored.
void register_output(const std::string& label, const std::string& path);

// Throws if `path`, which is relative to the descriptor `directory`, is a registered output or is
// inside one. Symbolic links are followed. read_file() calls this.
void check_input(const std::string& path, int directory = AT_FDCWD);
void check_standard_input();

// The same for each entry that the scan of an input directory lists. It ignores an empty file,
// such as the target of a shell redirection into that directory.
void check_directory_entry(int directory, const char* name);

}  // namespace kfdsim
