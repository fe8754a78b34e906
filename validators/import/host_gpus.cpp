// Puts the host's real GPUs before those of a config.
#include <format>

#include "common/files.h"
#include "generator/load/config.h"
#include "generator/load/resolve.h"
#include "validators/import/import.h"

namespace kfdsim {
namespace {

// Makes the real GPUs' device numbers explicit, so that adding simulated cards does not change
// them.
void pin_device_numbers(Value& host, const HostFacts& facts) {
  const Origin host_origin = {OriginKind::program, "the host's GPU"};
  Value resolved = host;
  const Machine machine = resolve_machine(resolved, facts);
  std::vector<Value>& cards = host.ensure_member(key::gpus).items;
  for (size_t i = 0; i < cards.size(); ++i) {
    for (const AnyKey key : KeyList{key::pci_address, key::drm_card, key::drm_render_minor,
                                    key::hwmon_index, key::numa_node, key::hive_id}) {
      cards[i].put_member(*resolved.get_list(key::gpus)[i].find_member(key)).origin = host_origin;
    }
    cards[i].set_member(key::passthrough, true, make_rule_origin("dbt_guest.keep_host_gpus"));
  }
  for (const auto& node : machine.nodes) {
    Value& card = cards[node->card];
    if (card.get_list(key::partitions).size() <= node->partition)
      card.append_element(key::partitions);
    Value& partition = card.ensure_member(key::partitions).items[node->partition];
    partition.set_member(key::gpu_id, node->gpu_id, host_origin);
    partition.set_member(key::drm_render_minor, node->render_minor, host_origin);
  }
}

}  // namespace

void add_host_gpus(Value& config, const HostFacts& facts) {
  if (list_directory(std::format("/{}/nodes", kTopologyPath)).empty()) {
    throw_error_at(config.find_member(key::dbt_guest)->get_location(key::keep_host_gpus),
                   "this host has no KFD driver; remove this key to run the guest alone");
  }
  Value host = expand_config(import_dump(read_dump_directory("/"), facts).config);
  pin_device_numbers(host, facts);
  std::vector<Value>& cards = host.ensure_member(key::gpus).items;
  uint64_t last_probe = 0;
  for (const Value& card : cards)
    last_probe = std::max(last_probe, card.get_number_or_zero(key::probe_order));
  for (Value& card : config.ensure_member(key::gpus).items) {
    card.set_member(key::pcie_p2p, false,
                    make_rule_origin("a real GPU cannot reach a simulated one"));
    card.set_member(key::probe_order, card.get_number_or_zero(key::probe_order) + last_probe,
                    make_rule_origin("after the host's GPUs"));
    cards.push_back(std::move(card));
  }
  config.put_member(std::move(host.ensure_member(key::gpus)));
  host.ensure_member(key::host).erase_member(key::generation_id);
  for (const AnyKey key : KeyList{key::driver, key::host, key::other_devices}) {
    if (config.has_key(key))
      throw_error_at(
          config.get_location(key),
          "conflicts with keep_host_gpus, which takes this value from the host; remove one");
    config.put_member(std::move(host.ensure_member(key)));
  }
  std::vector<Value>& files = config.ensure_member(key::files).items;
  files.insert(files.begin(), host.get_list(key::files).begin(), host.get_list(key::files).end());
}

}  // namespace kfdsim
