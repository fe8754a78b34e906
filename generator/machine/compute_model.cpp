#include "generator/machine/compute_model.h"

#include <bit>
#include <set>

#include "common/text.h"
#include "generator/components/links.h"
#include "generator/machine/card.h"

namespace kfdsim {
namespace {

using ComputeUnit = ComputeModel::ComputeUnit;

// From gfx908 on, CDNA has 256 accumulation registers in addition to 256 VGPRs.
uint32_t count_addressable_vgprs(uint32_t target) {
  if (target >= pack_ip_version(12, 5)) return 1024;
  const bool accumulates = target == pack_ip_version(9, 0, 8) ||
                           target == pack_ip_version(9, 0, 10) ||
                           (target >= pack_ip_version(9, 4) && target < pack_ip_version(10));
  return accumulates ? 512 : 256;
}

ComputeUnit describe_unit(const CuPosition& position, const Component* component, const Card& card,
                          const Value& config) {
  const auto setting = [&](NumberKey key, uint32_t fallback) -> uint32_t {
    const Value* value =
        find_component_setting(component, ComponentType::compute_unit, config, key);
    return value != nullptr ? value->number : fallback;
  };
  const uint32_t target = card.instruction_set;
  return {.xcd = position.xcd,
          .engine = position.engine,
          .index = position.index,
          .wave_slots = setting(key::num_wf_slots, card.max_waves_per_simd * card.simd_per_cu),
          .sgprs_per_wave = setting(key::sgprs_per_wf, target >= pack_ip_version(10) ? 106 : 104),
          .vgprs_per_wave = setting(key::vgprs_per_wf, count_addressable_vgprs(target)),
          .lds_bytes = 1024 * setting(key::lds_size_kb, card.lds_size_kb),
          .functional_quantum = setting(key::functional_quantum, 0)};
}

// For a config whose topology has no CUs: the card's active CUs, unless vm.gpu gives another shape.
std::vector<CuPosition> locate_default_units(const Card& card, const Layout& layout,
                                             const Location& where) {
  const auto explicit_value = [](const std::optional<Layout::Count>& count, uint64_t fallback) {
    return count ? count->number : fallback;
  };
  const uint64_t xcds = explicit_value(layout.xcds, card.num_xcc);
  const uint64_t engines = explicit_value(layout.engines, card.num_shader_engines);
  const uint64_t slots =
      explicit_value(layout.cus, card.num_shader_arrays_per_engine * card.num_cu_per_sh);
  const bool matches_card =
      !layout.cus && xcds == card.num_xcc && engines == card.num_shader_engines;
  if (!matches_card && xcds * engines * slots > kMaxComponents) {
    throw_error_at(where, "more CUs than the limit of {}", kMaxComponents);
  }
  std::vector<CuPosition> positions;
  for (uint32_t xcd = 0; xcd < xcds; ++xcd) {
    for (uint32_t engine = 0; engine < engines; ++engine) {
      uint32_t cus = matches_card ? 0 : slots;
      for (uint32_t array = 0; matches_card && array < card.num_shader_arrays_per_engine; ++array)
        cus += std::popcount(get_cu_mask(card, xcd, engine, array));
      for (uint32_t index = 0; index < cus; ++index) positions.push_back({0, xcd, engine, index});
    }
  }
  return positions;
}

std::vector<ComputeUnit> describe_units(const Card& card, const Value& config,
                                        const std::vector<Component>& components) {
  const std::vector<ComponentLink> links = expand_links(config, components);
  const Latencies from_processor = compute_dispatch_latencies(components, links);
  const Latencies to_memory = compute_memory_latencies(components, links);
  std::vector<ComputeUnit> units;
  for (const CuPosition& position : locate_compute_units(components)) {
    ComputeUnit unit = describe_unit(position, &components[position.component], card, config);
    unit.dispatch_latency_ticks = from_processor[position.component].value_or(1);
    unit.memory_latency_ticks = to_memory[position.component].value_or(1);
    units.push_back(unit);
  }
  if (!units.empty()) return units;
  for (const CuPosition& position :
       locate_default_units(card, read_layout(config), config.get_location(key::vm)))
    units.push_back(describe_unit(position, nullptr, card, config));
  return units;
}

uint32_t find_max_queued_packets(const Value& config, const std::vector<Component>& components) {
  constexpr ComponentType kType = ComponentType::command_processor;
  std::set<uint32_t> limits;
  const auto add = [&](const Component* processor) {
    const Value* limit = find_component_setting(processor, kType, config, key::max_queued_packets);
    limits.insert(limit != nullptr ? limit->number : 0);
  };
  for (const Component& component : components) {
    if (component.type == kType) add(&component);
  }
  if (limits.empty()) add(nullptr);
  limits.erase(0);
  return limits.empty() ? 0 : *limits.begin();
}

ComputeModel::Dispatch read_dispatch(const Value& dispatch) {
  const auto count = [&](NumberKey key) -> uint32_t {
    if (dispatch.find_number(key) == 0)
      throw_error_at(dispatch.get_location(key), "must be at least 1");
    return dispatch.find_number(key).value_or(1);
  };
  return {.entry_address = dispatch.get_number_or_zero(key::kernel_entry_pc),
          .workgroups = count(key::workgroup_count),
          .waves_per_workgroup = count(key::wfs_per_workgroup),
          .sgprs_per_wave = static_cast<uint32_t>(dispatch.get_number_or_zero(key::sgprs_per_wf)),
          .vgprs_per_wave = static_cast<uint32_t>(dispatch.get_number_or_zero(key::vgprs_per_wf)),
          .stated_at = dispatch.get_location()};
}

ComputeModel::Program read_program(const Value& explicit_value) {
  const Location where = explicit_value.get_location(key::binary_path);
  if (explicit_value.get_text(key::binary_path).empty())
    throw_error_at(where, "missing; name the file to load");
  ComputeModel::Program program = {
      .path = explicit_value.get_member(key::binary_path).resolve_path(),
      .base_address = explicit_value.get_number_or_zero(key::base_addr),
      .stated_at = where};
  for (const Value& dispatch : explicit_value.get_list(key::dispatches)) {
    program.dispatches.push_back(read_dispatch(dispatch));
    if (!dispatch.has_key(key::kernel_entry_pc))
      program.dispatches.back().entry_address = explicit_value.get_number_or_zero(key::base_addr);
  }
  return program;
}

}  // namespace

ComputeModel build_compute_model(const Machine& machine, const Value& resolved) {
  const auto simulated =
      std::ranges::find_if(machine.cards, [](const auto& card) { return !card->passthrough; });
  if (simulated == machine.cards.end())
    throw_error_at(resolved.get_location(), "the machine has no GPU");
  const Card& card = **simulated;
  const std::vector<Component> components = expand_components(resolved);
  ComputeModel model = {.card = static_cast<uint32_t>(simulated - machine.cards.begin()),
                        .gfx_target_version = card.instruction_set,
                        .wave_lanes = card.wave_front_size,
                        .simds_per_cu = card.simd_per_cu,
                        .memory_bytes = card.local_mem_size,
                        .compute_units = describe_units(card, resolved, components),
                        .max_queued_packets = find_max_queued_packets(resolved, components),
                        .threads = machine.kernel_threads,
                        .max_ticks = resolved.get_number_or_zero(key::max_ticks),
                        .mode = parse_exec_mode(resolved)};
  for (const ComputeUnit& unit : model.compute_units) {
    model.xcds = std::max(model.xcds, unit.xcd + 1);
    model.engines_per_xcd = std::max(model.engines_per_xcd, unit.engine + 1);
  }
  if (const Value* programs = resolved.find_path(key::vm / key::programs)) {
    for (const Value& program : programs->items) model.programs.push_back(read_program(program));
  }
  return model;
}

ExecMode parse_exec_mode(const Value& config) {
  const std::string mode = to_lower(trim_whitespace(config.get_text(key::exec_mode)));
  if (mode == "clocked") return ExecMode::clocked;
  if (mode.empty() || mode == "functional") return ExecMode::functional;
  throw_error_at(config.get_location(key::exec_mode), "'{}' is neither functional nor clocked",
                 mode);
}

uint32_t count_kernel_threads(const Value& config, uint32_t cpus) {
  const auto helpers =
      static_cast<int64_t>(config.find_number(key::async_helper_threads).value_or(-1));
  // A top-level value overrides the allocation's.
  const auto total = [&](const Value& allocation) -> uint32_t {
    const auto number = [&](NumberKey key) {
      return std::max<uint64_t>(1, config.get_number_or_zero(key) != 0
                                       ? config.get_number_or_zero(key)
                                       : allocation.get_number_or_zero(key));
    };
    return number(key::num_threads) + number(key::cpu_dispatch_threads) - 1 +
           (helpers >= 0 ? helpers : allocation.get_number_or_zero(key::async_helper_threads));
  };
  const uint32_t budget = config.get_number_or_zero(key::cpu_thread_budget);
  std::set<uint32_t> choices;
  for (const Value& allocation : config.get_list(key::thread_allocations))
    choices.insert(total(allocation));
  if (choices.empty()) {
    const bool is_explicit = config.get_number_or_zero(key::num_threads) +
                                     config.get_number_or_zero(key::cpu_dispatch_threads) !=
                                 0 ||
                             helpers > 0;
    return is_explicit ? total(Value::make_table(*get_config_field(key::thread_allocations).table))
                       : budget;
  }
  const auto too_many = choices.upper_bound(budget != 0 ? budget : cpus);
  return too_many == choices.begin() ? *too_many : *std::prev(too_many);
}

}  // namespace kfdsim
