// Whole-file reads and writes.
#pragma once

#include <fcntl.h>

#include <cstddef>
#include <expected>
#include <string>
#include <string_view>
#include <vector>

namespace kfdsim {

inline constexpr size_t kMaxInputBytes = size_t{256} << 20;

// Reads to the end of the file. The error is an errno, which is EFBIG beyond `limit` bytes.
std::expected<std::string, int> read_all(int fd, size_t limit = kMaxInputBytes);
std::expected<std::string, int> try_read_file(const std::string& path, int directory = AT_FDCWD,
                                              size_t limit = kMaxInputBytes);
// Reads a command's input, and throws on failure; see common/output_guard.h. "-" is standard input.
std::string read_file(const std::string& path, size_t limit = kMaxInputBytes);

// Returns false, with errno set, unless every byte was written.
bool write_all(int fd, std::string_view bytes);

// Readers see either the old or the new content. "-" is standard output.
void write_file_atomically(const std::string& path, std::string_view content);

// The names in a directory, unsorted; none if it cannot be listed.
std::vector<std::string> list_directory(const std::string& path);

// Returns an empty string if `path` is not a symbolic link.
std::string read_link(const std::string& path, int directory = AT_FDCWD);

}  // namespace kfdsim
