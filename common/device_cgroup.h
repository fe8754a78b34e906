// Which files of a hidden GPU's KFD node fail with EPERM. The generator and the preloaded library
// both use this rule, because a client can hide more GPUs with KFDSIM_VISIBLE.
#pragma once

#include <charconv>
#include <cstdint>
#include <string_view>

namespace kfdsim {

// `path` is relative to the directory of node `node_id`. `read_content` returns the file's text.
// The driver checks the cgroup for entries that the node created itself, which excludes its caches
// and the reverse links that later nodes added to it.
template <typename ReadContent>
bool is_guarded_by_device_cgroup(std::string_view path, uint32_t node_id,
                                 const ReadContent& read_content) {
  if (!path.starts_with("io_links/") && !path.starts_with("p2p_links/")) {
    return path == "gpu_id" || path == "name" || path == "properties" ||
           path.starts_with("mem_banks/");
  }
  constexpr std::string_view kKey = "node_to ";
  const std::string_view content = read_content();
  uint32_t destination = 0;
  if (const size_t offset = content.find(kKey); offset != std::string_view::npos) {
    std::from_chars(content.begin() + offset + kKey.size(), content.end(), destination);
  }
  return destination < node_id;
}

}  // namespace kfdsim
