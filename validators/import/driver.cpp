// Infers the driver profile that produced a dump.

#include <format>
#include <set>

#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "generator/config/native.h"
#include "generator/machine/capability.h"
#include "generator/machine/nodes.h"
#include "validators/dumps/cache_runs.h"
#include "validators/import/infer.h"

namespace kfdsim {
namespace {

// The driver features that the files show directly.
struct Evidence {
  Value switches = Value::make_member(get_config_field(key::driver));
  std::map<std::string, bool> has_key;
};

template <typename Keys>
void record_keys(Evidence& evidence, const Properties& file, const Keys& keys) {
  for (const KeyInfo& key : keys) {
    if (file.find_text(key.name) || file.is_complete())
      evidence.has_key[std::string(key.name)] |= file.find_text(key.name).has_value();
  }
}

void infer_from_gpu_node(Evidence& evidence, const NodeView& gpu) {
  Value& observed = evidence.switches;
  const Properties& properties = gpu.properties;
  const Properties link = gpu.get_first_entry("io_links");
  record_keys(evidence, properties, get_node_keys());
  record_keys(evidence, link, get_link_keys());
  const auto position = [&](std::string_view key) {
    return std::ranges::find(properties.lines, key, [](const auto& line) { return line.first; });
  };
  if (properties.is_complete() && properties.find_text("unique_id")) {
    observed.set_member(key::unique_id_on_all_nodes,
                        position("unique_id") < position("max_engine_clk_fcompute"));
  }
  if (const auto size = properties.find_number("local_mem_size"))
    observed.set_member(key::shows_local_mem_size, *size != 0);
  if (const auto name = read_file_text(gpu.directory->find("name")))
    observed.set_member(key::asic_names, !name->empty());
  if (const auto flags = link.find_number("flags"))
    observed.set_member(key::link_flags, *flags != 0);
  if (const auto rate = link.find_number("max_bandwidth"))
    observed.set_member(key::link_bandwidths, *rate != 0);
  if (const auto runs = group_cache_runs(gpu, 1);
      !runs.empty() && runs[0].entries[0].is_complete()) {
    observed.set_member(key::cache_line_sizes, runs[0].entries[0]["cache_line_size"] != 0);
    observed.set_member(key::crat_caches, is_crat(runs));
  }
  if (const Tree* bank = gpu.directory->find("mem_banks/0");
      bank != nullptr && (!bank->partial || bank->find("used_memory"))) {
    observed.set_member(key::used_memory_files, bank->find("used_memory") != nullptr);
  }
}

void infer_from_cpu_node(Evidence& evidence, const NodeView& cpu) {
  std::vector<KeyInfo> keys(get_node_keys().begin(), get_node_keys().end());
  std::erase_if(keys, [](const KeyInfo& key) { return key.on_cpu == OnCpu::nothing; });
  record_keys(evidence, cpu.properties, keys);
  record_keys(evidence, cpu.get_first_entry("io_links"), get_link_keys());
  if (cpu.properties.is_complete())
    evidence.switches.set_member(key::unique_id_on_all_nodes,
                                 cpu.properties.find_text("unique_id").has_value());
}

Evidence collect_evidence(const ImportContext& context) {
  Evidence evidence;
  Value& observed = evidence.switches;
  const Tree& root = *context.view.root;
  const std::vector<const NodeView*> gpus = context.view.list_gpus();
  if (!gpus.empty()) {
    infer_from_gpu_node(evidence, *gpus[0]);
  } else if (!context.view.nodes.empty()) {
    infer_from_cpu_node(evidence, context.view.nodes[0]);
  }
  if (gpus.size() > 1 && gpus[0]->address == gpus[1]->address &&
      gpus[0]->properties["unique_id"] != 0) {
    observed.set_member(key::partition_unique_ids,
                        gpus[0]->properties["unique_id"] != gpus[1]->properties["unique_id"]);
  }
  if (const Tree* module = root.find("sys/module/amdgpu"); module != nullptr && !module->partial) {
    observed.set_member(key::built_in, module->find("initstate") == nullptr);
    observed.set_member(key::module_version,
                        std::string(read_file_text(module->find("version")).value_or("")));
    observed.set_member(key::module_srcversion,
                        std::string(read_file_text(module->find("srcversion")).value_or("")));
  }
  if (const Tree* platform = root.find("sys/devices/platform")) {
    for (const auto& [name, device] : platform->children) {
      if (name.starts_with("amdgpu_xcp"))
        observed.set_member(key::xcp_dot_names, name.starts_with("amdgpu_xcp."));
    }
  }
  for (const CardView& card : context.view.cards) {
    if (card.device->partial || card.find_file("current_memory_partition") == nullptr) continue;
    observed.set_member(key::memory_partition_switch,
                        card.find_file("available_memory_partition") != nullptr);
  }
  return evidence;
}

// The profile `name`, plus each switch for which the evidence differs from it.
Value fit_profile(const std::string& name, const Evidence& evidence) {
  const Value profile = load_driver_profile(name, {});
  Value driver = Value::make_member(get_config_field(key::driver));
  driver.set_member(key::profile, name);
  for (const Value& observed : evidence.switches.items) {
    const Value* usual = profile.find_member(observed.field->key);
    if (usual != nullptr ? !usual->is_equal_to(observed) : !observed.text.empty())
      driver.put_member(observed);
  }
  std::set<std::string> absent;
  for (const Value& key : profile.get_list(key::absent_keys)) absent.insert(key.text);
  const std::set<std::string> usually_absent = absent;
  for (const auto& [key, present] : evidence.has_key)
    present ? void(absent.erase(key)) : void(absent.insert(key));
  if (absent == usually_absent) return driver;
  driver.ensure_member(key::absent_keys);
  for (const std::string& key : absent) driver.append_element(key::absent_keys).text = key;
  return driver;
}

std::unique_ptr<Driver> to_complete_driver(Value driver) {
  driver.merge_defaults(load_driver_profile(driver.get_text(key::profile), {}));
  return to_native<Driver>(driver);
}

// How many of the dump's derived values this driver would not have printed.
size_t count_misses(const Driver& driver, const ImportContext& context,
                    std::span<const ImportedCard> cards, const Machine& trial) {
  size_t misses = 0;
  for (const auto& node : trial.nodes) {
    if (node->partition != 0 || cards[node->card].nodes.empty()) continue;
    const NodeView& observed = *cards[node->card].nodes[0];
    const Card& card = *trial.cards[node->card];
    for (const NumberKey key : kCapabilityWords) {
      const std::string_view word = key.get_name();
      const auto value = observed.properties.find_number(word);
      const uint64_t wrong = value ? *value ^ compute_capability_word(word, card, driver) : 0;
      misses += std::ranges::count_if(get_bit_fields(word), [&](const BitField& field) {
        return field.extract_bits(wrong) != 0;
      });
    }
    const auto gpu_id = read_number(observed.directory->find("gpu_id"));
    misses += gpu_id && *gpu_id != hash_gpu_id(driver.gpu_id_hash, card, *node) ? 1 : 0;
  }
  const auto generation =
      read_number(context.view.root->find(std::format("{}/generation_id", kTopologyPath)));
  return misses + (generation && *generation != compute_boot_generation(trial, driver) ? 1 : 0);
}

// Ties go to the earlier profile: the newest first, and dkms last.
std::vector<std::string> list_profiles_by_preference() {
  std::vector<std::string> names = list_driver_profiles();
  std::ranges::reverse(names);
  std::ranges::stable_partition(names, [](const std::string& name) { return name != "dkms"; });
  return names;
}

size_t count_switches(const Value& driver) {
  // A changed list of keys is a stronger sign of the wrong profile than one switch.
  return driver.items.size() + (driver.has_key(key::absent_keys) ? 1 : 0);
}

}  // namespace

Value infer_driver(const ImportContext& context) {
  const Evidence evidence = collect_evidence(context);
  std::vector<Value> candidates;
  for (const std::string& name : list_profiles_by_preference())
    candidates.push_back(fit_profile(name, evidence));
  return *std::ranges::min_element(candidates, {}, count_switches);
}

void refine_driver(Value& driver, const ImportContext& context, std::span<const ImportedCard> cards,
                   const Machine& trial) {
  const Evidence evidence = collect_evidence(context);
  // An unexplained value costs more than the switch that explains it.
  const auto cost = [&](const Value& candidate) {
    return 2 * count_misses(*to_complete_driver(candidate), context, cards, trial) +
           count_switches(candidate);
  };
  size_t lowest = SIZE_MAX;
  for (const std::string& name : list_profiles_by_preference()) {
    Value best = fit_profile(name, evidence);
    if (count_switches(best) >= lowest) continue;
    size_t best_cost = cost(best);
    for (const NumberKey key : std::initializer_list<NumberKey>{
             key::debugger, key::svm, key::revision_and_ras_bits, key::precise_memory_on_rdna,
             key::queue_reset, key::gpu_id_hash, key::svm_bumps_generation}) {
      const size_t values = std::max<size_t>(2, best.table->get_field(key).enumerators.size());
      for (uint64_t value = 0; value < values && best_cost > count_switches(best); ++value) {
        Value candidate = best;
        candidate.set_member(key, value);
        if (const size_t now = cost(candidate); now < best_cost)
          std::tie(best, best_cost) = std::pair(candidate, now);
      }
    }
    if (best_cost < lowest) std::tie(driver, lowest) = std::pair(best, best_cost);
  }
}

}  // namespace kfdsim
