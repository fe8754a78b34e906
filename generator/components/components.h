// components/ expands a config's `topology`, which describes the inside of a GPU.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "generator/config/value.h"

namespace kfdsim {

inline constexpr size_t kMaxComponents = 16'384;
// The maximum length of a component's path, a link's pattern or its condition.
inline constexpr size_t kMaxTopologyText = 256;

enum class ComponentType : uint8_t {
  composite,
  soc,
  xcd,
  shader_engine,
  iod,
  compute_unit,
  command_processor,
  l2_cache,
  memory_side_cache,
  gpu_memory,
};

std::string_view get_component_type_name(ComponentType type);

// Points into the config, which must outlive it.
struct Component {
  std::string name;  // cu3
  std::string path;  // xcd0.se1.cu3; empty for the root
  ComponentType type = ComponentType::composite;
  size_t parent = 0;  // the root is its own
  const Value* definition = nullptr;
  // Its `config`, as a ComputeUnitConfig or CommandProcessorConfig; null for other types.
  std::shared_ptr<const Value> settings;
};

// In pre-order, with the root first. Empty if the config has no topology.
std::vector<Component> expand_components(const Value& config);

// The keys in components' `config` lists that kfdsim does not model.
std::vector<std::string> find_unknown_setting_keys(const std::vector<Component>& components);

// The component's own setting, or else the setting for its type under vm.gpu.xcd, or else null.
const Value* find_component_setting(const Component* component, ComponentType type,
                                    const Value& config, NumberKey key);

struct CuPosition {
  size_t component;
  uint32_t xcd, engine, index;  // each counted within the one before
};

// CUs outside any xcd or shader_engine share one implicit XCD or engine.
std::vector<CuPosition> locate_compute_units(const std::vector<Component>& components);

// Throws an Error if `text` is longer than kMaxTopologyText.
void check_length(std::string_view text, const Location& where);

}  // namespace kfdsim
