// A machine's GPU as a config that rocjitsu reads.

#include <format>

#include "generator/config/yaml.h"
#include "generator/describe/describe.h"
#include "generator/machine/architecture.h"
#include "generator/machine/compute_model.h"

namespace kfdsim {
namespace {

// The components and links that rocjitsu's own configs have. The arguments are the counts of XCDs,
// shader engines, CUs, wave slots, SGPRs and VGPRs, then the LDS size in KiB.
constexpr std::string_view kTopologyTemplate = R"(
root:
  name: soc
  type: soc
  children:
  - {{name: vram, type: gpu_memory}}
  - name: xcd[0:{0}]
    type: xcd
    children:
    - {{name: l2, type: l2_cache}}
    - {{name: cp, type: command_processor}}
    - name: se[0:{1}]
      type: shader_engine
      children:
      - name: cu[0:{2}]
        type: compute_unit
        config:
        - {{key: num_wf_slots, value: {3}}}
        - {{key: sgprs_per_wf, value: {4}}}
        - {{key: vgprs_per_wf, value: {5}}}
        - {{key: lds_size_kb, value: {6}}}
links:
- pattern: xcd[i].cp.req_[j*{2}+k] -> xcd[i].se[j].cu[k].cpl
  for_ranges: &every_cu
  - {{var_name: i, start: 0, end: {0}}}
  - {{var_name: j, start: 0, end: {1}}}
  - {{var_name: k, start: 0, end: {2}}}
- pattern: xcd[i].se[j].cu[k].req -> xcd[i].l2.cpl_[j*{2}+k]
  for_ranges: *every_cu
)";

Value make_topology(const Card& card, const ComputeModel::ComputeUnit& unit) {
  const std::string text =
      std::format(kTopologyTemplate, card.num_xcc, card.num_shader_engines,
                  card.num_shader_arrays_per_engine * card.num_cu_per_sh, unit.wave_slots,
                  unit.sgprs_per_wave, unit.vgprs_per_wave, card.lds_size_kb);
  return read_yaml_value(get_config_field(key::topology), false, text, {});
}

}  // namespace

Value make_rocjitsu_config(const Machine& machine, const Value& resolved, RocjitsuSchema schema) {
  const ComputeModel model = build_compute_model(machine, resolved);
  const Card& card = *machine.cards[model.card];
  const bool is_later = schema == RocjitsuSchema::later;
  Value config = Value::make_table(get_config_table());
  config.put_member(make_topology(card, model.compute_units[0]));
  Value& vm = config.ensure_member(key::vm);
  const std::string arch(get_arch_name(card.gfx_target_version));
  if (!arch.empty()) vm.set_member(key::arch, arch);
  Value& gpu = vm.ensure_member(key::gpu);
  gpu.set_member(key::num_gpus,
                 std::ranges::count(machine.cards, card.device_id,
                                    [](const auto& other) { return other->device_id; }));
  Value& device = gpu.ensure_member(key::device);
  const Field& last =
      get_device_table().get_field(is_later ? key::num_sdma_queues_per_engine : key::debug_prop);
  for (const Value& member : resolved.get_list(key::gpus)[model.card].items) {
    if (member.field <= &last) device.put_member(member);
  }
  if (!is_later)
    device.set_member(key::num_shader_engines, card.num_xcc * count_arrays_per_xcc(card));
  return config;
}

}  // namespace kfdsim
