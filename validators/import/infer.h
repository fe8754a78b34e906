// Infers config values from a dump: the inverse of the generator's rules.
#pragma once

#include <span>
#include <vector>

#include "generator/config/value.h"
#include "schemas/machine.h"
#include "validators/dumps/dump.h"
#include "validators/dumps/view.h"

namespace kfdsim {

// The values inferred for one card.
struct ImportedCard {
  std::vector<const NodeView*> nodes;
  const CardView* drm = nullptr;
  // The catalog's values for this model, used for what the dump lacks.
  Value typical;
  std::string preset;
  uint32_t partitions = 1;
  // Always written to the config.
  Value explicit_values = Value::make_table(get_device_table());
  // Written to the config only if the generator would derive another value.
  Value derivable = Value::make_table(get_device_table());

  const Properties& get_properties() const;
  bool has_failed() const { return !nodes.empty() && nodes[0]->is_failed_gpu(); }
  // The explicit value, or else the derivable one, or else the typical one, or else 0.
  uint64_t operator[](NumberKey key) const;
  // Both ignore an empty `value`, and throw an Error if it is out of the field's range.
  void set_explicit(NumberKey key, std::optional<uint64_t> value);
  void set_derivable(NumberKey key, std::optional<uint64_t> value);
};

struct ImportContext {
  const Dump& dump;
  const MachineView& view;
  // Whether the dump has all the machine's GPUs and their links.
  bool has_all_gpus;
  std::vector<std::string>& notes;
};

// Groups nodes and DRM devices into cards, with their compute and memory values.
std::vector<ImportedCard> infer_cards(const ImportContext& context);
void infer_caches(ImportedCard& card);
void infer_from_drm(ImportedCard& card, const ImportContext& context);
void infer_links(std::span<ImportedCard> cards, const ImportContext& context);

// Also assigns the CPU node of each card that shares one, or whose dump names one.
Value infer_host(std::span<ImportedCard> cards, const ImportContext& context);
std::vector<Value> infer_other_devices(const ImportContext& context);

// The profile nearest to what the dump's files show directly, with the switches that differ.
Value infer_driver(const ImportContext& context);
// Changes profile and switches to explain as many capability words and gpu_ids as it can.
void refine_driver(Value& driver, const ImportContext& context, std::span<const ImportedCard> cards,
                   const Machine& trial);

// The generator's rules produce neither a failed node nor one that has CPU cores and a GPU.
bool has_irregular_nodes(const MachineView& view);
// Changes the generated `topology` so that it has those nodes as the dump does. Returns each
// generated node's new id.
std::vector<uint32_t> restore_irregular_nodes(Tree& topology, const ImportContext& context,
                                              std::span<const ImportedCard> cards,
                                              const Machine& machine);

// Adds a file override for each file of the dump that the generated tree lacks or that differs.
// Returns the number of overrides.
size_t add_overrides(Value& config, const ImportContext& context,
                     std::span<const ImportedCard> cards, const Machine& machine);

}  // namespace kfdsim
