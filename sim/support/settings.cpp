#include "sim/support/settings.h"

#include <charconv>
#include <cstdlib>
#include <string_view>

#include "sim/support/report.h"

namespace kfdsim::sim {
namespace {

std::string_view get_variable(const char* name, const char* fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && value[0] != '\0' ? value : fallback;
}

bool read_environment(Settings& settings) {
  get_variable("KFDSIM_STATE", "/dev/.kfdsim").copy(settings.state_directory, PATH_MAX - 1);
  get_variable("KFDSIM_TREE").copy(settings.tree, PATH_MAX - 1);
  get_variable("KFDSIM_TRACE").copy(settings.trace_file, PATH_MAX - 1);
  get_variable("KFDSIM_VISIBLE", "all").copy(settings.visible, PATH_MAX - 1);
  get_variable("KFDSIM_COUNTERS").copy(settings.counters_file, PATH_MAX - 1);
  get_variable("KFDSIM_TRACE_WAVE").copy(settings.traced_wave, PATH_MAX - 1);
  get_variable("KFDSIM_VECTORS", "automatic").copy(settings.vectors, sizeof settings.vectors - 1);
  get_variable("KFDSIM_THREADS", "0").copy(settings.threads, sizeof settings.threads - 1);
  settings.redirect = get_variable("KFDSIM_REDIRECT") == "1" && settings.tree[0] != '\0';
  return true;
}

VectorWidth parse_vector_width(std::string_view text) {
  if (text == "portable") return VectorWidth::portable;
  if (text == "avx2") return VectorWidth::avx2;
  if (text == "avx512") return VectorWidth::avx512;
  if (text != "automatic") {
    log_formatted_warning(
        "ignoring KFDSIM_VECTORS='{}': expected portable, avx2, avx512 or automatic", text);
  }
  return VectorWidth::automatic;
}

unsigned parse_thread_count(std::string_view text) {
  unsigned count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error == std::errc() && end == text.end() && count <= kMaxThreadCount) return count;
  log_formatted_warning(
      "ignoring KFDSIM_THREADS='{}': expected an integer from 1 to {}, or 0 for the default", text,
      kMaxThreadCount);
  return 0;
}

// Runs before the program can clear or overwrite its environment.
[[gnu::constructor]] void read_settings_early() { get_settings(); }

}  // namespace

const Settings& get_settings() {
  static Settings instance;
  [[maybe_unused]] static const bool once = read_environment(instance);
  return instance;
}

VectorWidth get_vector_width() {
  static const VectorWidth width = parse_vector_width(get_settings().vectors);
  return width;
}

unsigned get_thread_count() {
  static const unsigned count = parse_thread_count(get_settings().threads);
  return count;
}

}  // namespace kfdsim::sim
