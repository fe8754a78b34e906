#include "generator/load/resolve.h"

#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "generator/components/links.h"
#include "generator/config/binary.h"
#include "generator/config/native.h"
#include "generator/config/size_limit.h"
#include "generator/load/config.h"
#include "generator/load/guest.h"
#include "generator/machine/architecture.h"
#include "generator/machine/card.h"
#include "generator/machine/compute_model.h"
#include "generator/machine/host.h"
#include "generator/machine/nodes.h"
#include "generator/machine/placement.h"
#include "generator/sysfs/gpu_metrics.h"
#include "generator/sysfs/kfd_keys.h"
#include "generator/sysfs/overrides.h"
#include "generator/sysfs/sysfs.h"

namespace kfdsim {
namespace {

// The sum over all cards. It bounds the number of cache files.
constexpr uint64_t kMaxCuSlots = 131'072;

void fill_driver(Value& driver) {
  const std::string profile =
      driver.has_key(key::profile) ? driver.get_text(key::profile) : "latest";
  driver.merge_defaults(load_driver_profile(profile, driver.get_location(key::profile)));
  const std::vector<std::string> known = list_kfd_key_names();
  for (const Value& key : driver.get_list(key::absent_keys)) {
    if (std::ranges::count(known, key.text) != 0) continue;
    throw_error_at(key.get_location(), "KFD has no key '{}'{}", key.text,
                   format_suggestion(key.text, known));
  }
}

void check_metrics_version(const Value& card) {
  const std::string layout = card.get_text(key::gpu_metrics_version);
  if (const auto known = list_gpu_metrics_versions();
      !layout.empty() && std::ranges::count(known, layout) == 0) {
    throw_error_at(card.get_location(key::gpu_metrics_version), "'{}' is not one of {}", layout,
                   format_list(known, ", "));
  }
}

template <typename Native>
void append_natives(std::vector<std::unique_ptr<Native>>& natives, std::span<const Value> tables) {
  for (const Value& table : tables) natives.push_back(to_native<Native>(table));
}

}  // namespace

Machine resolve_machine(Value& config, const HostFacts& facts) {
  ConfigSize().add_value(config);
  for (const TableListKey list : {key::gpus, key::other_devices}) {
    if (config.get_list(list).size() > kMaxCards)
      throw_error_at(config.get_location(list), "more cards than the limit of {}", kMaxCards);
  }
  const Layout layout = read_layout(config);
  // Only `exec` uses links and parse_exec_mode, but every command validates them.
  expand_links(config, expand_components(config));
  parse_exec_mode(config);
  // Adding a member invalidates references to the others, so all are added first.
  for (const AnyKey key : KeyList{key::gpus, key::driver, key::host, key::other_devices, key::live})
    config.ensure_member(key);
  Value explicit_config = config;
  Machine machine;
  machine.host_facts = std::make_unique<HostFacts>(facts);
  machine.description = config.get_text(key::description);
  machine.kernel_threads = count_kernel_threads(config, facts.cpus.size());
  fill_driver(config.ensure_member(key::driver));
  machine.driver = to_native<Driver>(config.ensure_member(key::driver));
  Value& host = config.ensure_member(key::host);
  machine.mirrors_host = !host.has_key(key::cpu_nodes);
  fill_host(host, facts);
  uint64_t host_memory = 0;
  for (const Value& node : host.get_list(key::cpu_nodes)) host_memory += node[key::memory_size];

  std::vector<Value>& cards = config.ensure_member(key::gpus).items;
  uint64_t cu_slots = 0;
  for (size_t i = 0; i < cards.size(); ++i) {
    Value& card = cards[i];
    check_overrides(card.get_list(key::files), false);
    fill_from_catalog(card, is_described(card) ? layout : Layout());
    cu_slots += card.get_list(key::cu_masks).size() * card[key::num_cu_per_sh];
    if (cu_slots > kMaxCuSlots) {
      throw_error_at(card.get_location(), "the cards have more CU slots than the limit of {}",
                     kMaxCuSlots);
    }
    fill_from_driver(card, *machine.driver);
    fill_board(card, *machine.driver, host_memory);
    check_metrics_version(card);
    fill_partition_modes(card);
    // The interpretation of num_shader_engines depends on origins, which the stored config lacks.
    // So the interpreted values are stored.
    Value& explicit_card = explicit_config.ensure_member(key::gpus).items[i];
    if (!explicit_card.has_key(key::num_shader_engines)) continue;
    for (const AnyKey key : KeyList{key::num_xcc, key::num_shader_engines})
      explicit_card.put_member(*card.find_member(key));
  }
  check_arch(config);
  check_passthrough(config);
  check_overrides(config.get_list(key::files), true);
  assign_addresses(config, facts);
  assign_hives(config);
  machine.drm_devices = assign_minors(config, facts);

  machine.host = to_native<fb::HostConfigT>(host);
  machine.live = to_native<fb::LiveConfigT>(config.ensure_member(key::live));
  append_natives(machine.cards, cards);
  append_natives(machine.other_devices, config.get_list(key::other_devices));
  append_natives(machine.files, config.get_list(key::files));
  add_nodes(machine, config);
  for (const auto& node : machine.nodes) {
    if (node->partition != 0) continue;
    cards[node->card].set_default(key::gpu_id, node->gpu_id,
                                  "a hash of the PCI ids, address and memory size");
    cards[node->card].set_default(key::simd_id_base, node->simd_id_base,
                                  "follows the previous node's slots");
  }
  host.set_default(key::generation_id, compute_boot_generation(machine, *machine.driver),
                   "counts the nodes added since boot");
  machine.host->generation_id = host[key::generation_id];
  resolve_file_faults(machine);

  explicit_config.set_member(key::format_version, kConfigFormatVersion);
  const std::string bytes = write_binary(explicit_config);
  machine.config.assign(bytes.begin(), bytes.end());
  return machine;
}

}  // namespace kfdsim
