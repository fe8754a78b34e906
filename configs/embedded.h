// configs/ holds the GPUs and machines that kfdsim knows, as data built into the program.
#pragma once

#include <span>
#include <string_view>

namespace kfdsim {

struct EmbeddedFile {
  std::string_view path;  // directory/name, such as presets/mi300x.yaml
  std::string_view content;
};

std::span<const EmbeddedFile> embedded_files();

}  // namespace kfdsim
