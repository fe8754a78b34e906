#include "generator/components/layout.h"

#include <algorithm>

#include "generator/components/components.h"

namespace kfdsim {
namespace {

using enum ComponentType;
using Count = std::optional<Layout::Count>;

Count to_layout_count(const Value* value) {
  if (value == nullptr || value->number == 0) return std::nullopt;
  return Layout::Count{value->number, value->origin};
}

Count find_minimum_setting(const Value& config, const std::vector<Component>& components,
                           const std::vector<CuPosition>& cus, NumberKey key) {
  const Value* minimum =
      cus.empty() ? find_component_setting(nullptr, compute_unit, config, key) : nullptr;
  for (const CuPosition& cu : cus) {
    const Value* value =
        find_component_setting(&components[cu.component], compute_unit, config, key);
    if (value != nullptr && (minimum == nullptr || value->number < minimum->number))
      minimum = value;
  }
  return to_layout_count(minimum);
}

// The count's origin is that of the first component of `type`.
Count make_topology_count(const std::vector<Component>& components, ComponentType type,
                          uint64_t number) {
  const auto first = std::ranges::find(components, type, &Component::type);
  Origin origin = (first != components.end() ? *first : components[0]).definition->origin;
  origin.remark = "the topology's";
  return Layout::Count{number, origin};
}

void count_compute_units(Layout& layout, const std::vector<Component>& components,
                         const std::vector<CuPosition>& cus) {
  const auto count_positions = [&](uint32_t CuPosition::* position) {
    return std::ranges::max(cus, {}, position).*position + 1;
  };
  const size_t engines = count_positions(&CuPosition::engine);
  layout.xcds = make_topology_count(components, xcd, count_positions(&CuPosition::xcd));
  layout.engines = make_topology_count(components, shader_engine, engines);
  layout.cus = make_topology_count(components, compute_unit, count_positions(&CuPosition::index));
  if (layout.xcds->number * engines > kMaxComponents) {
    throw_error_at(components[0].definition->get_location(),
                   "{} XCDs of up to {} engines are more than the limit of {}", layout.xcds->number,
                   engines, kMaxComponents);
  }
  layout.cus_by_engine.resize(layout.xcds->number * engines);
  for (const CuPosition& cu : cus) ++layout.cus_by_engine[cu.xcd * engines + cu.engine];
}

}  // namespace

Layout read_layout(const Value& config) {
  const std::vector<Component> components = expand_components(config);
  const std::vector<CuPosition> cus = locate_compute_units(components);
  Layout layout = {
      to_layout_count(config.find_path(key::vm / key::gpu / key::num_xcds)),
      to_layout_count(config.find_path(key::vm / key::gpu / key::xcd / key::num_shader_engines)),
      to_layout_count(config.find_path(key::vm / key::gpu / key::xcd / key::shader_engine /
                                       key::num_compute_units)),
      find_minimum_setting(config, components, cus, key::num_wf_slots),
      find_minimum_setting(config, components, cus, key::lds_size_kb)};
  layout.components = components.size();
  if (!cus.empty()) {
    count_compute_units(layout, components, cus);
  } else if (const uint64_t dies = std::ranges::count(components, xcd, &Component::type)) {
    layout.xcds = make_topology_count(components, xcd, dies);
  }
  return layout;
}

void erase_layout_conflicts(Value& card, const Layout& new_layout, const Layout& old_layout) {
  const auto erase_if_conflicting = [&](Count Layout::* count, NumberKey key, uint64_t scale = 1) {
    const bool contradicts = new_layout.*count && new_layout.*count != old_layout.*count &&
                             card.get_number_or_zero(key) * scale != (new_layout.*count)->number;
    if (contradicts) card.erase_member(key);
    return contradicts;
  };
  const uint64_t arrays = card.find_number(key::num_shader_arrays_per_engine).value_or(1);
  bool reshaped = erase_if_conflicting(&Layout::xcds, key::num_xcc);
  reshaped |= erase_if_conflicting(&Layout::engines, key::num_shader_engines);
  reshaped |= erase_if_conflicting(&Layout::cus, key::num_cu_per_sh, arrays);
  // Unequal engine sizes define which CUs are harvested.
  reshaped |= new_layout.cus_by_engine != old_layout.cus_by_engine &&
              std::ranges::adjacent_find(new_layout.cus_by_engine, std::not_equal_to()) !=
                  new_layout.cus_by_engine.end();
  if (reshaped) {
    card.erase_member(key::simd_count);
    card.erase_member(key::cu_masks);
  }
  erase_if_conflicting(&Layout::wave_slots, key::max_waves_per_simd,
                       card.get_number_or_zero(key::simd_per_cu));
  erase_if_conflicting(&Layout::lds_size_kb, key::lds_size_kb);
}

}  // namespace kfdsim
