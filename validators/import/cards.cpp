// Groups KFD nodes into cards, and infers each card's values from their properties.

#include <format>

#include "common/text.h"
#include "generator/catalog/catalog.h"
#include "generator/config/native.h"
#include "generator/config/scalar.h"
#include "generator/load/config.h"
#include "generator/machine/capability.h"
#include "generator/machine/card.h"
#include "generator/machine/nodes.h"
#include "generator/sysfs/kfd_keys.h"
#include "validators/dumps/gpu_model.h"
#include "validators/import/infer.h"

namespace kfdsim {
namespace {

using fb::ComputePartition;
using fb::MemoryPartition;

void set_checked_member(Value& table, NumberKey key, std::optional<uint64_t> value) {
  if (!value) return;
  table.set_member(key, *value);
  check_range(*table.find_member(key));
}

ProductQuery make_card_query(const ImportedCard& card, const ImportContext& context) {
  const Properties& observed = card.get_properties();
  const auto narrow = [](uint64_t value) {
    return static_cast<uint32_t>(std::min<uint64_t>(value, UINT32_MAX));
  };
  ProductQuery query = {.device_id = narrow(observed["device_id"]),
                        .gfx_target_version = narrow(observed["gfx_target_version"])};
  if (!card.nodes.empty()) {
    query.memory_size = card.nodes[0]->get_first_entry("mem_banks")["size_in_bytes"];
    if (const auto hints = context.dump.hints.find(card.nodes[0]->id);
        hints != context.dump.hints.end()) {
      query.revision = hints->second.find_number(key::pci_revision_id);
      query.name = hints->second.get_text(key::marketing_name);
    }
  }
  if (card.drm != nullptr) {
    query.device_id = card.drm->device_id;
    query.revision = read_number(card.drm->find_file("revision"));
    query.memory_size = read_number(card.drm->find_file("mem_info_vram_total")).value_or(0);
  }
  uint64_t simd_per_cu = observed["simd_per_cu"];
  if (const auto product = simd_per_cu == 0 ? select_product(query) : std::nullopt)
    simd_per_cu = find_asic_by_name(product->asic)->get_defaults()[key::simd_per_cu];
  if (simd_per_cu != 0) query.cu_count = narrow(observed["simd_count"] / simd_per_cu);
  return query;
}

// A failed node has no ids, so its model is the ASIC with the most similar compute layout.
uint32_t infer_failed_node_target(const Properties& observed) {
  const auto count_matches = [&](const Asic& asic) {
    const Value row = asic.get_defaults();
    return row[key::kfd_support] == 0
               ? -1
               : int{row[key::simd_count] == observed["simd_count"]} +
                     int{row[key::num_cu_per_sh] == observed["cu_per_simd_array"]} +
                     int{row[key::wave_front_size] == observed["wave_front_size"]} +
                     int{row[key::max_waves_per_simd] == observed["max_waves_per_simd"]};
  };
  return std::ranges::max(get_asics(), {}, count_matches).gfx_target_version;
}

void find_in_catalog(ImportedCard& card, const ImportContext& context) {
  ProductQuery query = make_card_query(card, context);
  if (card.has_failed() && query.device_id == 0 && query.gfx_target_version == 0)
    query.gfx_target_version = infer_failed_node_target(card.get_properties());
  std::optional<GpuModel> model = find_gpu_model(query);
  if (!model) {
    throw_error("{} names no gfx_target_version and {}; include the whole properties file",
                card.nodes.empty() ? "the card" : std::format("node {}", card.nodes[0]->id),
                query.device_id == 0
                    ? "no device_id"
                    : std::format("its device_id {:#x} is not in the catalog", query.device_id));
  }
  card.preset = std::move(model->catalog_name);
  card.typical = std::move(model->typical);
  if (find_asic_by_target(card.typical[key::gfx_target_version]) == nullptr)
    card.explicit_values.set_member(key::asic, card.typical.get_text(key::asic));
}

// Whether the catalog lookup would have the same inputs.
bool is_same_model(const ImportedCard& a, const ImportedCard& b, const ImportContext& context) {
  const auto get_inputs = [&](const ImportedCard& card) {
    const ProductQuery query = make_card_query(card, context);
    return std::tuple(query.device_id, query.revision, query.gfx_target_version, query.name,
                      query.cu_count, query.memory_size);
  };
  return get_inputs(a) == get_inputs(b);
}

uint64_t count_node_xccs(const ImportedCard& card) {
  const Properties& observed = card.get_properties();
  if (observed["num_xcc"] != 0) return observed["num_xcc"];
  const uint64_t per_xcc =
      card.typical[key::num_shader_engines] * card.typical[key::num_shader_arrays_per_engine];
  if (card.typical[key::num_xcc] == 1) return 1;
  if (observed["array_count"] != 0) return std::max<uint64_t>(1, observed["array_count"] / per_xcc);
  const uint64_t simds = observed.find_number("simd_count").value_or(card.typical[key::simd_count]);
  const uint64_t xcc_simds = card.typical[key::simd_count] / card.typical[key::num_xcc];
  return std::max<uint64_t>(1, (simds + xcc_simds / 2) / xcc_simds);
}

bool is_next_partition(const ImportedCard& card, const NodeView& node,
                       const ImportContext& context) {
  const Properties& first = card.get_properties();
  const Properties& next = node.properties;
  if (!node.address || node.address != card.nodes[0]->address) return false;
  if (next["location_id"] > card.nodes.back()->properties["location_id"]) return true;
  // Early drivers gave all partitions one location. Without domains, so do cards in different ones.
  return next["location_id"] == first["location_id"] &&
         (context.has_all_gpus || next["unique_id"] == first["unique_id"]) &&
         card.nodes.back()->properties["location_id"] == first["location_id"] &&
         (card.nodes.size() + 1) * count_node_xccs(card) <= card.typical[key::num_xcc];
}

void infer_partitions(ImportedCard& card, const ImportContext& context) {
  const uint64_t node_xccs = count_node_xccs(card);
  const uint64_t typical = card.typical[key::num_xcc] / node_xccs;
  const bool may_have_more =
      card.nodes.size() > 1 || (!context.has_all_gpus && card.drm == nullptr);
  card.partitions = std::max<uint64_t>(card.nodes.size(), may_have_more ? typical : 1);
  card.set_explicit(key::num_xcc, node_xccs * card.partitions);
  const auto modes = list_compute_modes(card[key::num_xcc]);
  const auto mode = std::ranges::find(
      modes, card.partitions, [&](auto m) { return count_partitions(m, card[key::num_xcc]); });
  if (mode == modes.end()) {
    throw_error("node {}: {} of {} each do not match any compute partition mode", card.nodes[0]->id,
                format_count(card.partitions, "node"), format_count(node_xccs, "XCC"));
  }
  if (*mode != ComputePartition::spx)
    card.set_explicit(key::compute_partition, static_cast<uint64_t>(*mode));
  if (!context.has_all_gpus && card.nodes.size() < card.partitions)
    card.explicit_values.ensure_member(key::compute_partition).origin = make_assumed_origin();
  if (context.has_all_gpus && card.nodes.size() < card.partitions)
    card.set_explicit(key::xcp_devices, card.nodes.size() - 1);
}

void infer_compute_values(ImportedCard& card, const ImportContext& context) {
  const Properties& observed = card.get_properties();
  const auto times = [&](std::string_view key) {
    return observed.find_number(key) ? std::optional(observed[key] * card.partitions)
                                     : std::nullopt;
  };
  for (const KeyInfo& key : get_node_keys()) {
    if (!key.field) continue;
    constexpr NumberKey kDerivedKeys[] = {
        key::cwsr_size,  key::ctl_stack_size, key::capability, key::capability2,
        key::debug_prop, key::num_gws,        key::vendor_id,  key::max_slots_scratch_cu};
    if (std::ranges::contains(kDerivedKeys, *key.field)) {
      card.set_derivable(*key.field, observed.find_number(key.name));
    } else {
      card.set_explicit(*key.field, observed.find_number(key.name));
    }
  }
  card.set_explicit(key::simd_count, times("simd_count"));
  if (observed["array_count"] != 0) {
    card.set_explicit(key::num_shader_engines, observed["array_count"] / count_node_xccs(card) /
                                                   card[key::num_shader_arrays_per_engine]);
  }
  if (observed.find_number("num_sdma_engines") && observed.find_number("num_sdma_xgmi_engines")) {
    const uint64_t per_node = observed["num_sdma_engines"] + observed["num_sdma_xgmi_engines"];
    const bool typical = card.partitions > 1 && (card.typical[key::num_sdma_engines] +
                                                 card.typical[key::num_sdma_xgmi_engines]) /
                                                        card.partitions ==
                                                    per_node;
    card.set_explicit(key::num_sdma_engines,
                      typical ? card.typical[key::num_sdma_engines] : observed["num_sdma_engines"]);
    card.set_explicit(key::num_sdma_xgmi_engines,
                      typical ? card.typical[key::num_sdma_xgmi_engines]
                              : per_node * card.partitions - observed["num_sdma_engines"]);
  } else {
    card.set_explicit(key::num_sdma_engines, observed.find_number("num_sdma_engines"));
  }
  if (const auto name = read_file_text(card.nodes[0]->directory->find("name"));
      name && !name->empty()) {
    card.derivable.set_member(key::kfd_name, std::string(*name));
  }
  if (const auto hints = context.dump.hints.find(card.nodes[0]->id);
      hints != context.dump.hints.end()) {
    card.explicit_values.merge_defaults(hints->second);
  }
}

// The inputs of the capability words that belong to the board.
void infer_capability_inputs(ImportedCard& card) {
  const auto bits = [&](std::string_view word, std::string_view name) -> std::optional<uint64_t> {
    const auto value = card.get_properties().find_number(word);
    if (!value) return std::nullopt;
    return std::ranges::find(get_bit_fields(word), name, &BitField::name)->extract_bits(*value);
  };
  card.set_explicit(key::revision_id, bits("capability", "asic_revision"));
  card.set_explicit(key::memory_ecc, bits("capability", "memory_ecc"));
  card.set_explicit(key::sram_ecc, bits("capability", "sram_ecc"));
  card.set_derivable(key::xgmi_to_cpu, bits("capability", "coherent_host_access"));
  card.set_derivable(key::sdma_queue_reset, bits("capability2", "per_sdma_queue_reset"));
  if (get_major(card[key::gc_version]) != 11 ||
      bits("debug_prop", "dispatch_info_always_valid") != 0)
    return;
  // The bits reveal only a range of mes_revision.
  card.set_explicit(key::mes_revision, bits("capability", "trap_debug_firmware") == 0 ? 63 : 69);
}

void infer_memory(ImportedCard& card) {
  const Properties bank = card.nodes[0]->get_first_entry("mem_banks");
  for (const KeyInfo& key : get_bank_keys()) {
    if (key.field) card.set_explicit(*key.field, bank.find_number(key.name));
  }
  if (bank.find_number("heap_type") && card[key::apu] == 0)
    card.set_derivable(key::large_bar, bank["heap_type"] == 1);
  std::vector<uint64_t> sizes;
  for (const NodeView* node : card.nodes) {
    const uint64_t size = node->get_first_entry("mem_banks")
                              .find_number("size_in_bytes")
                              .value_or(node->properties["local_mem_size"]);
    if (size != 0) sizes.push_back(size);
  }
  if (sizes.empty()) return;
  uint64_t total = sizes[0] * (card.partitions - sizes.size());
  for (const uint64_t size : sizes) total += size;
  const auto vram = card.drm != nullptr && card.partitions > 1
                        ? read_number(card.drm->find_file("mem_info_vram_total"))
                        : card.explicit_values.find_number(key::local_mem_size);
  card.set_explicit(key::local_mem_size, vram.value_or(total));
}

// Infers the memory mode from the bank sizes and from the L3 size that a node reports.
void infer_memory_partition(ImportedCard& card) {
  if (card.partitions == 1 || card.explicit_values.has_key(key::memory_partition)) return;
  Value trial = card.typical;
  trial.apply_overlay(card.explicit_values);
  const auto native = to_native<Card>(trial);
  int best_score = -1;
  for (const MemoryPartition mode :
       list_compatible_memory_modes(*native, native->compute_partition)) {
    native->memory_partition = mode;
    int score =
        card.explicit_values.get_number_or_zero(key::l3_size_kb) * static_cast<uint64_t>(mode) ==
                card.typical[key::l3_size_kb]
            ? 1
            : 0;
    for (uint32_t i = 0; i < card.nodes.size(); ++i) {
      score += card.nodes[i]->get_first_entry("mem_banks")["size_in_bytes"] ==
                       compute_partition_memory_size(*native, i)
                   ? 1
                   : 0;
    }
    if (score <= best_score) continue;
    best_score = score;
    if (mode != MemoryPartition::nps1)
      card.set_explicit(key::memory_partition, static_cast<uint64_t>(mode));
  }
}

void infer_identity(ImportedCard& card, const ImportContext& context,
                    std::vector<ImportedCard>& earlier) {
  const NodeView& node = *card.nodes[0];
  if (auto address = node.address) {
    const auto is_taken = [&](const ImportedCard& other) {
      return &other != &card &&
             other.explicit_values.get_text(key::pci_address) == address->to_string();
    };
    // rocminfo prints no domain, and pasted nodes may come from different machines.
    while ((!context.has_all_gpus || !node.properties.find_number("domain")) &&
           std::ranges::any_of(earlier, is_taken))
      ++address->domain;
    // A hint for the address keeps its origin.
    card.explicit_values.ensure_member(key::pci_address).text = address->to_string();
  }
  card.set_explicit(key::unique_id, node.properties.find_number("unique_id"));
  const auto minor = node.properties.find_number("drm_render_minor");
  const auto has_minor = [&](const ImportedCard& other) {
    return other.explicit_values.find_number(key::drm_render_minor) == minor;
  };
  if (minor && (*minor < 128 || std::ranges::any_of(earlier, has_minor))) {
    context.notes.push_back(
        std::format("ignored drm_render_minor {}, which the driver cannot have printed", *minor));
    return;
  }
  // The first node of a paste may be a later partition.
  const uint64_t partition =
      node.properties["location_id"] - node.address.value_or(PciAddress()).location_id;
  if (minor && *minor >= 128 + partition)
    card.set_explicit(key::drm_render_minor, *minor - partition);
}

}  // namespace

const Properties& ImportedCard::get_properties() const {
  static const Properties none;
  return nodes.empty() ? none : nodes[0]->properties;
}

uint64_t ImportedCard::operator[](NumberKey key) const {
  return explicit_values.find_number(key).value_or(
      derivable.find_number(key).value_or(typical.get_number_or_zero(key)));
}

void ImportedCard::set_explicit(NumberKey key, std::optional<uint64_t> value) {
  set_checked_member(explicit_values, key, value);
}

void ImportedCard::set_derivable(NumberKey key, std::optional<uint64_t> value) {
  set_checked_member(derivable, key, value);
}

std::vector<ImportedCard> infer_cards(const ImportContext& context) {
  std::vector<ImportedCard> cards;
  const auto add = [&](ImportedCard card) {
    if (!cards.empty() && is_same_model(cards.back(), card, context)) {
      card.typical = cards.back().typical;
      card.preset = cards.back().preset;
      card.explicit_values = cards.back().explicit_values;
    } else {
      find_in_catalog(card, context);
    }
    cards.push_back(std::move(card));
  };
  for (const NodeView* node : context.view.list_gpus()) {
    if (!cards.empty() && is_next_partition(cards.back(), *node, context)) {
      cards.back().nodes.push_back(node);
      continue;
    }
    ImportedCard card = {.nodes = {node}, .drm = context.view.find_card_at(node->address)};
    // An abridged log names later GPUs without repeating what they are.
    if (node->properties["device_id"] == 0 && node->properties["gfx_target_version"] == 0 &&
        !cards.empty() && !card.has_failed()) {
      context.notes.push_back(std::format(
          "node {} has no device_id or gfx_target_version; assuming the previous node's model",
          node->id));
      card.typical = cards.back().typical;
      card.preset = cards.back().preset;
      cards.push_back(std::move(card));
      continue;
    }
    add(std::move(card));
  }
  for (const CardView& drm : context.view.cards) {
    if (drm.is_amdgpu() && std::ranges::find(cards, &drm, &ImportedCard::drm) == cards.end())
      add({.drm = &drm});
  }
  for (ImportedCard& card : cards) {
    if (card.has_failed()) {
      context.notes.push_back(std::format(
          "node {} has vendor_id 0 and device_id 0, so its GPU failed to start; the replay has the "
          "node as reported, and assumes that the card is {}",
          card.nodes[0]->id, card.typical.get_text(key::marketing_name)));
      card.set_explicit(key::large_bar, true);
    } else if (!card.nodes.empty()) {
      infer_partitions(card, context);
      infer_compute_values(card, context);
      infer_capability_inputs(card);
      infer_memory(card);
      infer_caches(card);
      infer_identity(card, context, cards);
    }
    if (card.drm != nullptr) infer_from_drm(card, context);
    infer_memory_partition(card);
    if (card.explicit_values.has_key(key::l3_size_kb) &&
        card.explicit_values.has_key(key::memory_partition)) {
      card.set_explicit(key::l3_size_kb, card.explicit_values[key::l3_size_kb] *
                                             card.explicit_values[key::memory_partition]);
    }
  }
  return cards;
}

}  // namespace kfdsim
