// Path resolution in the machine's tree. Nothing here allocates.
#pragma once

#include <climits>
#include <cstring>
#include <string_view>

namespace kfdsim::sim {

// A path in a fixed buffer, truncated to PATH_MAX - 1 characters.
class Path {
 public:
  Path() { text_[0] = '\0'; }
  explicit Path(std::string_view text) { assign_text(text); }

  void assign_text(std::string_view text) {
    length_ = 0;
    append_text(text);
  }
  void append_text(std::string_view text) {
    const size_t count =
        text.size() < PATH_MAX - 1 - length_ ? text.size() : PATH_MAX - 1 - length_;
    std::memmove(text_ + length_, text.data(), count);
    truncate_to_length(length_ + count);
  }
  void truncate_to_length(size_t length) {
    length_ = length;
    text_[length] = '\0';
  }

  const char* get_c_string() const { return text_; }
  std::string_view get_view() const { return {text_, length_}; }

 private:
  size_t length_ = 0;
  char text_[PATH_MAX];
};

// Whether `path` is `directory` or lies below it.
constexpr bool is_within(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (path.size() == directory.size() || path[directory.size()] == '/');
}

constexpr std::string_view get_base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// Removes the prefix of the tree's directory from `host_path`.
std::string_view get_client_path(std::string_view host_path);

// Converts a client's absolute `path` to the path of its backing file, in preload mode.
void redirect_path(std::string_view path, bool follow_last_link, Path& backing_path);

// The real path of a file as the client sees it; false if there is no such file.
bool find_real_path(const char* backing_path, bool follow_last_link, Path& real);

// Joins `path` to the client path of `directory`, which may be AT_FDCWD.
bool make_absolute_path(int directory, std::string_view path, Path& absolute);

}  // namespace kfdsim::sim
