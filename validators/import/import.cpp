#include "validators/import/import.h"

#include <filesystem>
#include <format>
#include <set>

#include "common/text.h"
#include "generator/config/yaml.h"
#include "generator/load/config.h"
#include "generator/load/resolve.h"
#include "generator/machine/capability.h"
#include "validators/import/infer.h"

namespace kfdsim {
namespace {

// Keys that every imported card lists, even if the value is assumed.
constexpr NumberKey kCoreFields[] = {key::gfx_target_version,
                                     key::device_id,
                                     key::simd_count,
                                     key::num_xcc,
                                     key::num_shader_engines,
                                     key::num_shader_arrays_per_engine,
                                     key::num_cu_per_sh,
                                     key::simd_per_cu,
                                     key::wave_front_size,
                                     key::max_waves_per_simd,
                                     key::lds_size_kb,
                                     key::local_mem_size,
                                     key::mem_width,
                                     key::mem_clk_max,
                                     key::max_engine_clk_fcompute,
                                     key::l1_size_kb,
                                     key::l2_size_kb,
                                     key::l3_size_kb,
                                     key::fw_version,
                                     key::sdma_fw_version};

[[noreturn]] void throw_missing_gpu(const Dump& dump, const MachineView& view) {
  std::string found = "no KFD node";
  for (const NodeView& node : view.nodes) {
    const Tree* file = node.properties.file;
    if (file != nullptr && file->faults != Faults()) {
      throw_error_at(
          {dump.name},
          "node {}'s properties could not be read ({}), so its simd_count, device_id and "
          "gfx_target_version are missing. A device cgroup hides GPUs that way; take the dump "
          "outside the container",
          node.id, get_errno_name(file->faults.read | file->faults.open));
    }
    found = node.is_cpu()
                ? "only CPU nodes"
                : std::format("only {} of a node", node.directory->children.empty()
                                                       ? "the name"
                                                       : node.directory->children.begin()->first);
  }
  throw_error_at(
      {dump.name},
      "it has {}. Missing: a GPU node's properties file with device_id or gfx_target_version, or a "
      "GPU agent of rocminfo; 'kfdsim capture' collects all that is needed",
      found);
}

class Importer {
 public:
  Importer(const Dump& dump, const HostFacts& facts)
      : view_(dump.tree),
        scene_{dump, view_, dump.numbered && view_.has_all_gpus(), result_.notes},
        facts_(facts) {
    if (view_.list_gpus().empty() && std::ranges::none_of(view_.cards, &CardView::is_amdgpu))
      throw_missing_gpu(dump, view_);
  }

  Import build_import() && {
    cards_ = infer_cards(scene_);
    infer_links(cards_, scene_);
    for (ImportedCard& card : cards_) {
      assume_missing_values(card);
      report_implausible_values(card);
    }
    config_.set_member(key::format_version, kConfigFormatVersion);
    config_.put_member(infer_host(cards_, scene_));
    config_.put_member(infer_driver(scene_));
    config_.ensure_member(key::other_devices).items = infer_other_devices(scene_);
    // Each round makes explicit the values that the previous round generated incorrectly.
    resolve_trial();
    if (record_mismatched_inputs()) resolve_trial();
    refine_driver(config_.ensure_member(key::driver), scene_, cards_, machine_);
    resolve_trial();
    while (record_mismatched_inputs()) resolve_trial();
    if (record_mismatched_results()) resolve_trial();
    result_.overrides = add_overrides(config_, scene_, cards_, machine_);
    result_.assumption_summary = summarize_assumptions();
    result_.cards = cards_.size();
    result_.gpu_nodes = machine_.nodes.size();
    result_.config = condense_config();
    return std::move(result_);
  }

 private:
  static void assume_missing_values(ImportedCard& card) {
    for (const NumberKey key : kCoreFields) {
      if (!card.explicit_values.has_key(key) && !card.derivable.has_key(key) &&
          card.typical[key] != 0) {
        card.explicit_values.set_member(key, card.typical[key], make_assumed_origin());
      }
    }
    // An assumed num_cu_per_sh must be large enough for the dump's CU count.
    const uint64_t arrays = card[key::num_xcc] * card[key::num_shader_engines] *
                            card[key::num_shader_arrays_per_engine];
    const uint64_t needed = (card[key::simd_count] / card[key::simd_per_cu] + arrays - 1) / arrays;
    Value& slots = card.explicit_values.ensure_member(key::num_cu_per_sh);
    if (slots.origin.kind == OriginKind::assumed)
      slots.number = std::clamp<uint64_t>(needed, slots.number, 32);
    if (!card.preset.empty()) card.explicit_values.set_member(key::extends, card.preset);
  }

  // A number that lost its last digit is at most a tenth of the real value.
  void report_implausible_values(const ImportedCard& card) {
    for (const NumberKey key : {key::simd_count, key::max_engine_clk_fcompute, key::mem_clk_max,
                                key::mem_width, key::local_mem_size}) {
      const bool depends_on_host = key == key::local_mem_size && card[key::apu] != 0;
      if (depends_on_host || card[key] == 0 || card[key] >= card.typical[key] / 8) continue;
      const std::string note =
          std::format("{} is {}, but this model typically has {}; is the dump truncated?",
                      key.get_name(), card[key], card.typical[key]);
      if (!std::ranges::contains(result_.notes, note)) result_.notes.push_back(note);
    }
  }

  std::string summarize_assumptions() const {
    std::vector<std::string_view> keys;
    std::set<std::string> models;
    for (const ImportedCard& card : cards_) {
      for (const Value& member : card.explicit_values.items) {
        if (member.origin.kind != OriginKind::assumed || card.has_failed()) continue;
        models.insert(card.preset.empty() ? card.typical.get_text(key::asic) : card.preset);
        if (!std::ranges::contains(keys, member.field->key.get_name()))
          keys.push_back(member.field->key.get_name());
      }
    }
    if (keys.empty()) return "";
    return std::format("assumed from {}: {}; likewise any other value that the dump lacks",
                       format_list(models, ", "), format_list(keys, ", "));
  }

  void resolve_trial() {
    std::vector<Value>& listed = config_.ensure_member(key::gpus).items;
    listed.clear();
    for (const ImportedCard& card : cards_) {
      Value& entry = listed.emplace_back(card.explicit_values);
      entry.field = &get_config_field(key::gpus);
      entry.origin.file = std::format("card {}", listed.size() - 1);
    }
    trial_ = expand_config(config_);
    machine_ = resolve_machine(trial_, facts_);
  }

  static bool is_derived_result(AnyKey key) {
    return std::ranges::contains(kCapabilityWords, key) || key == key::cwsr_size ||
           key == key::ctl_stack_size;
  }

  bool record_mismatches(bool results) {
    bool changed = false;
    for (size_t i = 0; i < cards_.size(); ++i) {
      for (const Value& observed : cards_[i].derivable.items) {
        const AnyKey key = observed.field->key;
        const Value* generated = trial_.get_list(key::gpus)[i].find_member(key);
        if (is_derived_result(key) != results || cards_[i].explicit_values.has_key(key) ||
            (generated != nullptr && generated->is_equal_to(observed)))
          continue;
        cards_[i].explicit_values.put_member(observed);
        changed = true;
      }
    }
    return changed;
  }

  bool record_mismatched_inputs() { return record_mismatches(false); }

  bool record_mismatched_results() {
    bool changed = record_mismatches(true);
    uint64_t shift = 0;
    for (const auto& node : machine_.nodes) {
      ImportedCard& card = cards_[node->card];
      if (node->partition >= card.nodes.size()) continue;
      const NodeView& observed = *card.nodes[node->partition];
      const auto base = observed.properties.find_number("simd_id_base");
      if (scene_.has_all_gpus && node->partition == 0 && base &&
          *base != node->simd_id_base + shift) {
        card.set_explicit(key::simd_id_base, base);
        shift = *base - node->simd_id_base;
        changed = true;
      }
      changed |= record_node_exceptions(card, *node, observed);
    }
    const auto generation =
        read_number(scene_.view.root->find(std::format("{}/generation_id", kTopologyPath)));
    if (!generation || *generation == machine_.host->generation_id) return changed;
    config_.ensure_member(key::host).set_member(key::generation_id, *generation & UINT32_MAX);
    return true;
  }

  // gpu_id is a hash of the memory size, so it is made explicit whenever the size is.
  static bool record_node_exceptions(ImportedCard& card, const GpuNode& node,
                                     const NodeView& observed) {
    Value exceptions = Value::make_element(get_device_table().get_field(key::partitions));
    const auto differ = [&](NumberKey key, std::optional<uint64_t> value, uint64_t generated) {
      if (value && *value != generated && *value != 0 &&
          *value <= exceptions.table->get_field(key).max)
        exceptions.set_member(key, *value);
    };
    differ(key::memory_size, observed.get_first_entry("mem_banks").find_number("size_in_bytes"),
           node.memory_size);
    differ(key::gpu_id, read_number(observed.directory->find("gpu_id")),
           exceptions.has_key(key::memory_size) ? 0 : node.gpu_id);
    if (node.partition > 0) {
      differ(key::unique_id, observed.properties.find_number("unique_id"), node.unique_id);
      differ(key::drm_render_minor, observed.properties.find_number("drm_render_minor"),
             node.render_minor);
    }
    differ(key::used_memory, read_number(observed.directory->find("mem_banks/0/used_memory")), 0);
    if (exceptions.items.empty()) return false;
    if (card.partitions == 1) {
      card.set_explicit(key::gpu_id, exceptions.find_number(key::gpu_id));
      exceptions.erase_member(key::gpu_id);
    }
    if (exceptions.items.empty()) return true;
    while (card.explicit_values.get_list(key::partitions).size() <= node.partition)
      card.explicit_values.append_element(key::partitions);
    card.explicit_values.ensure_member(key::partitions).items[node.partition] =
        std::move(exceptions);
    return true;
  }

  // Moves the values that all cards share to vm.gpu.device.
  Value condense_config() {
    Value config = config_;
    std::vector<Value> listed = std::move(config.ensure_member(key::gpus).items);
    const auto shared_by_all = [&](const Value& member) {
      return (listed.size() == 1 || !member.field->per_card) &&
             std::ranges::all_of(listed, [&](const Value& card) {
               return card.has_key(member.field->key) &&
                      card.find_member(member.field->key)->is_equal_to(member);
             });
    };
    const auto same_model = [&](const Value& card) {
      return card.get_text(key::extends) == listed[0].get_text(key::extends);
    };
    Value common = Value::make_table(get_device_table());
    if (std::ranges::all_of(listed, same_model)) {
      std::ranges::copy_if(listed[0].items, std::back_inserter(common.items), shared_by_all);
    }
    for (Value& card : listed) {
      for (const Value& member : common.items) card.erase_member(member.field->key);
    }
    if (!common.items.empty())
      config.ensure_member(key::vm).ensure_member(key::gpu).ensure_member(key::device).items =
          common.items;
    config.ensure_member(key::gpus).items = listed.size() > 1 ? listed : std::vector<Value>();
    std::erase_if(config.items, [](const Value& member) {
      return member.field->table != nullptr && member.items.empty();
    });
    const std::filesystem::path path = scene_.dump.name;
    config.set_member(key::description, describe_cards());
    config.set_member(
        key::source,
        "Imported from " + (path.has_filename() ? path : path.parent_path()).filename().string());
    result_.assumed = count_assumed_values(config);
    return config;
  }

  static size_t count_assumed_values(const Value& value) {
    size_t count = value.origin.kind == OriginKind::assumed ? 1 : 0;
    for (const Value& item : value.items) count += count_assumed_values(item);
    return count;
  }

  std::string describe_cards() const {
    std::vector<std::pair<std::string, size_t>> models;
    for (const auto& card : machine_.cards) {
      const bool split = card->compute_partition != fb::ComputePartition::spx;
      const std::string name =
          card->marketing_name +
          (split ? " in " + to_upper(EnumNameComputePartition(card->compute_partition)) : "");
      if (models.empty() || models.back().first != name) models.emplace_back(name, 0);
      ++models.back().second;
    }
    std::string text;
    for (const auto& [name, count] : models) {
      text += std::format("{}{}{}", text.empty() ? "" : ", ",
                          count > 1 ? std::format("{} x ", count) : "", name);
    }
    return text;
  }

  Import result_;
  MachineView view_;
  ImportContext scene_;
  const HostFacts& facts_;
  std::vector<ImportedCard> cards_;
  Value config_ = Value::make_table(get_config_table());
  Value trial_;
  Machine machine_;
};

}  // namespace

Import import_dump(const Dump& dump, const HostFacts& facts) {
  try {
    return Importer(dump, facts).build_import();
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(dump.name)) throw;
    throw_error_at({dump.name}, "{}", error.what());
  }
}

std::string format_imported_yaml(const Import& import) {
  return write_yaml(import.config, [](const Value& value) {
    return Comments{.after =
                        value.origin.kind == OriginKind::assumed ? "assumed: not in the dump" : ""};
  });
}

}  // namespace kfdsim
