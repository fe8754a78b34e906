#include "control/changes.h"

#include "common/text.h"
#include "generator/config/scalar.h"

namespace kfdsim {

Value make_file_override(std::string_view real_path, const Faults& faults) {
  Value file = make_element_for(key::files);
  file.set_member(key::path, "/" + std::string(real_path));
  for (const auto& [error_key, error] : {std::pair(key::stat_error, faults.stat),
                                         {key::access_error, faults.access},
                                         {key::open_error, faults.open},
                                         {key::read_error, faults.read},
                                         {key::write_error, faults.write}}) {
    if (error != 0) file.set_member(error_key, error);
  }
  return file;
}

Change make_content_change(std::string_view real_path, std::string_view content,
                           const Faults& faults) {
  Value file = make_file_override(real_path, faults);
  file.set_member(key::content_hex, encode_hex(content));
  return {{make_append_edit(key::files, std::move(file))}};
}

Change make_partition_change(const Machine& machine, size_t card_index,
                             std::string_view mode_name) {
  const Card& card = *machine.cards[card_index];
  if (!has_partitions(card)) throw_error("GPU {} has no partition modes", card_index);
  const auto mode = static_cast<fb::ComputePartition>(
      parse_scalar(get_device_table().get_field(key::compute_partition), mode_name, {}).number);
  if (mode == card.compute_partition) return {};
  return {.edits = {make_card_edit(card_index, key::compute_partition, mode)},
          .idle_requirement = IdleRequirement::always};
}

Change make_event_change(const Machine& machine, size_t card_index,
                         const std::function<void(LiveState&, uint32_t)>& notify_node) {
  if (machine.cards[card_index]->passthrough) {
    throw_no_effect("GPU {} is the host's own, so its events are not simulated", card_index);
  }
  std::vector<uint32_t> gpu_ids;
  for (const auto& node : machine.nodes) {
    if (node->card == card_index) gpu_ids.push_back(node->gpu_id);
  }
  if (gpu_ids.empty()) throw_error("GPU {} has no KFD node", card_index);
  return {.notify_clients = [gpu_ids, notify_node](LiveState& live) {
    for (const uint32_t gpu_id : gpu_ids) notify_node(live, gpu_id);
  }};
}

Change make_reset_change(const Machine& machine, size_t card_index, ResetCause cause) {
  return make_event_change(machine, card_index, [cause](LiveState& live, uint32_t gpu_id) {
    live.post_reset(gpu_id, cause);
  });
}

}  // namespace kfdsim
