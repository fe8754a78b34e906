// The layouts are those of struct gpu_metrics_v* in the driver's kgd_pp_interface.h.
#include "generator/sysfs/gpu_metrics.h"

#include <cstring>
#include <optional>

#include "generator/sysfs/topology.h"

namespace kfdsim {
namespace {

// Appends members with C's alignment.
class MetricsWriter {
 public:
  explicit MetricsWriter(const Card& source) : card(source) {}

  template <typename T>
  void append_values(std::initializer_list<uint64_t> values) {
    for (const uint64_t value : values) {
      append_unset<T>(1);
      std::memcpy(&bytes_[bytes_.size() - sizeof(T)], &value, sizeof(T));
    }
  }

  template <typename T>
  void append_unset(size_t count) {
    bytes_.resize((bytes_.size() + sizeof(T) - 1) / sizeof(T) * sizeof(T) + count * sizeof(T),
                  '\xff');
  }

  // An array of which the first `used` elements hold `value`.
  template <typename T>
  void append_array(size_t count, size_t used, uint64_t value) {
    for (size_t i = 0; i < count; ++i) append_values<T>({i < used ? value : ~0ULL});
  }

  std::string finish_table(uint8_t format, uint8_t content) {
    append_unset<uint64_t>(0);
    const auto size = static_cast<uint16_t>(bytes_.size());
    std::memcpy(bytes_.data(), &size, sizeof(size));
    bytes_[2] = static_cast<char>(format);
    bytes_[3] = static_cast<char>(content);
    return bytes_;
  }

  const Card& card;
  const uint64_t edge = std::max(card.temp_edge_c, 0);
  const uint64_t junction = std::max(card.temp_junction_c, 0);
  const uint64_t memory = std::max(card.temp_memory_c, 0);
  const uint64_t socclk = card.socclk_levels.empty() ? 0 : card.socclk_levels[0];
  const uint64_t fclk = card.fclk_levels.empty() ? 0 : card.fclk_levels[0];
  // In units of 0.1 GT/s.
  const uint64_t link_speed = get_pcie_lane_mbits(card.pcie_generation) / 100;

 private:
  std::string bytes_ = std::string(4, '\0');
};

// The machine has no clock, so monotonic counters are constant.
constexpr uint64_t kTimestamp = 0;

// 1.0 to 1.3.
void write_discrete(MetricsWriter& out, int revision) {
  const Card& card = out.card;
  if (revision == 0) out.append_values<uint64_t>({kTimestamp});
  out.append_values<uint16_t>({out.edge, out.junction, out.memory, out.edge, out.edge, out.edge,
                               card.gpu_busy_percent, card.mem_busy_percent, 0, card.power_w});
  revision == 0 ? out.append_values<uint32_t>({0}) : out.append_values<uint64_t>({0, kTimestamp});
  for (int average_then_current = 0; average_then_current < 2; ++average_then_current) {
    out.append_values<uint16_t>({card.sclk_mhz, out.socclk, card.mclk_mhz, 0, 0, 0, 0});
  }
  out.append_values<uint32_t>({0});
  out.append_values<uint16_t>({card.fan_rpm});
  if (revision == 0) return out.append_values<uint8_t>({card.pcie_lanes, out.link_speed});
  out.append_values<uint16_t>({card.pcie_lanes, out.link_speed});
  const bool counts = card.gc_version == pack_ip_version(9, 4, 2);
  out.append_array<uint32_t>(2, counts ? 2 : 0, 0);
  out.append_array<uint16_t>(4, counts ? 4 : 0, out.memory);
  if (revision >= 2) out.append_array<uint64_t>(1, counts ? 1 : 0, kTimestamp);
  if (revision < 3) return;
  out.append_values<uint16_t>({card.voltage_gfx_mv, card.voltage_gfx_mv, 1350});
  out.append_values<uint64_t>({0});
}

// 1.4 and 1.5.
void write_multi_die(MetricsWriter& out, int revision) {
  constexpr uint64_t kXgmiLanes = 16;
  constexpr uint64_t kXgmiGbitsPerLane = 32;
  const Card& card = out.card;
  out.append_values<uint16_t>({out.junction, out.memory, out.edge, card.power_w,
                               card.gpu_busy_percent, card.mem_busy_percent, 0, 0, 0, 0});
  if (revision >= 5) out.append_array<uint16_t>(32, 32, 0);
  out.append_values<uint64_t>({0, kTimestamp});
  out.append_values<uint32_t>({0, 0});
  out.append_values<uint16_t>({card.pcie_lanes, out.link_speed, kXgmiLanes, kXgmiGbitsPerLane});
  out.append_values<uint32_t>({0, 0});
  out.append_array<uint64_t>(5, 5, 0);
  if (revision >= 5) out.append_values<uint32_t>({0, 0});
  out.append_array<uint64_t>(16, 16, 0);
  out.append_values<uint64_t>({kTimestamp});
  out.append_array<uint16_t>(8, card.num_xcc, card.sclk_mhz);
  out.append_array<uint16_t>(4, 4, out.socclk);
  out.append_array<uint16_t>(8, 8, 0);
  out.append_values<uint16_t>({card.mclk_mhz});
}

// 2.0 to 2.4. APUs count hundredths of a degree and milliwatts.
void write_integrated(MetricsWriter& out, int revision) {
  const Card& card = out.card;
  const auto temperatures = [&] {
    out.append_array<uint16_t>(10, 10, out.edge * 100);
    out.append_unset<uint16_t>(2);
  };
  if (revision == 0) out.append_values<uint64_t>({kTimestamp});
  temperatures();
  out.append_values<uint16_t>({card.gpu_busy_percent * 100ULL, 0});
  if (revision > 0) out.append_values<uint64_t>({kTimestamp});
  out.append_values<uint16_t>({std::min(card.power_w * 1000, 65534U)});
  out.append_unset<uint16_t>(11);
  for (int average_then_current = 0; average_then_current < 2; ++average_then_current) {
    out.append_values<uint16_t>({card.sclk_mhz, out.socclk, card.mclk_mhz, out.fclk, 0, 0});
  }
  out.append_unset<uint16_t>(10);
  out.append_values<uint32_t>({0});
  out.append_unset<uint16_t>(revision == 0 ? 2 : 4);
  if (revision >= 2) out.append_values<uint64_t>({0});
  if (revision >= 3) temperatures();
  if (revision >= 4)
    out.append_values<uint16_t>({~0ULL, ~0ULL, card.voltage_gfx_mv, ~0ULL, ~0ULL, ~0ULL});
}

// 3.0.
void write_integrated_with_npu(MetricsWriter& out, int /*revision*/) {
  const Card& card = out.card;
  out.append_array<uint16_t>(19, 2, out.edge * 100);
  out.append_values<uint16_t>({card.gpu_busy_percent, 0});
  out.append_unset<uint16_t>(28);
  out.append_values<uint64_t>({kTimestamp});
  out.append_values<uint32_t>({card.power_w * 1000ULL});
  out.append_unset<uint16_t>(1);
  out.append_array<uint32_t>(4, 2, card.power_w * 1000ULL);
  out.append_unset<uint16_t>(19);
  out.append_values<uint16_t>({card.sclk_mhz, out.socclk, 0, 0, out.fclk, 0, card.mclk_mhz, 0});
  out.append_unset<uint16_t>(17);
  out.append_values<uint16_t>({card.max_engine_clk_fcompute});
  out.append_array<uint32_t>(8, 7, 0);
}

struct Layouts {
  uint8_t format;
  uint8_t first;
  uint8_t last;
  void (*write)(MetricsWriter&, int revision);
};

constexpr Layouts kLayouts[] = {{1, 0, 3, write_discrete},
                                {1, 4, 5, write_multi_die},
                                {2, 0, 4, write_integrated},
                                {3, 0, 0, write_integrated_with_npu}};

std::string format_version(int format, int revision) {
  return std::to_string(format) + "." + std::to_string(revision);
}

}  // namespace

std::vector<std::string> list_gpu_metrics_versions() {
  std::vector<std::string> names;
  for (const Layouts& family : kLayouts) {
    for (int i = family.first; i <= family.last; ++i)
      names.push_back(format_version(family.format, i));
  }
  return names;
}

std::string format_gpu_metrics(const Card& card) {
  for (const Layouts& family : kLayouts) {
    for (uint8_t revision = family.first; revision <= family.last; ++revision) {
      if (format_version(family.format, revision) != card.gpu_metrics_version) continue;
      MetricsWriter out(card);
      family.write(out, revision);
      return out.finish_table(family.format, revision);
    }
  }
  return "";
}

}  // namespace kfdsim
