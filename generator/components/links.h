// The links of a topology, and the latencies over them.
#pragma once

#include <optional>

#include "generator/components/components.h"

namespace kfdsim {

// Counts every combination of for_ranges, including those that where_expr rejects.
inline constexpr size_t kMaxLinks = 65'536;

struct LinkEnd {
  std::string name;  // xcd0.l2.cpl_3
  // Empty if no component has this name.
  std::optional<size_t> component;
  // The PortDef, if the component declares this port.
  const Value* port = nullptr;
};

struct ComponentLink {
  LinkEnd from, to;
  uint32_t latency_ticks = 1;
  uint32_t weight = 1;
  const Value* definition = nullptr;

  bool is_dangling() const { return !from.component || !to.component; }
};

std::vector<ComponentLink> expand_links(const Value& config,
                                        const std::vector<Component>& components);

// Indexed by component; empty where no path exists. Paths do not pass through a CU or a command
// processor.
using Latencies = std::vector<std::optional<uint64_t>>;

// From the nearest command processor.
Latencies compute_dispatch_latencies(const std::vector<Component>& components,
                                     const std::vector<ComponentLink>& links);
// To the last level of memory that the links reach: VRAM, or else an I/O die, or else an L2.
Latencies compute_memory_latencies(const std::vector<Component>& components,
                                   const std::vector<ComponentLink>& links);

}  // namespace kfdsim
