// The config that `new` writes.
#include "generator/config/yaml.h"
#include "generator/describe/describe.h"
#include "generator/load/config.h"

namespace kfdsim {
namespace {

// Omits derived values, so that they follow the values that the user edits.
Value extract_hardware_values(const Value& card) {
  Value hardware = card;
  std::erase_if(hardware.items, [](const Value& member) {
    constexpr AnyKey kBoardKeys[] = {key::domain,      key::hive_id,       key::numa_node,
                                     key::cu_masks,    key::files,         key::sclk_levels,
                                     key::mclk_levels, key::socclk_levels, key::fclk_levels};
    constexpr AnyKey kKeptEvenIfDerived[] = {key::simd_count, key::num_xcc, key::marketing_name};
    const Field& field = *member.field;
    return field.per_card || field.sensor || std::ranges::contains(kBoardKeys, field.key) ||
           (member.origin.kind == OriginKind::rule &&
            !std::ranges::contains(kKeptEvenIfDerived, field.key));
  });
  return hardware;
}

}  // namespace

Value make_starter_config(const Value& resolved, const std::string& like) {
  Value config = Value::make_table(get_config_table());
  config.set_member(key::format_version, kConfigFormatVersion);
  config.set_member(key::description, "A GPU like " + like);
  std::vector<Value> cards;
  for (const Value& card : resolved.get_list(key::gpus))
    cards.push_back(extract_hardware_values(card));
  if (cards.empty()) throw_error("{} has no GPU to start from", like);
  if (!std::ranges::all_of(cards, [&](const Value& card) { return card.is_equal_to(cards[0]); })) {
    config.ensure_member(key::gpus).items = cards;
    return config;
  }
  Value& gpu = config.ensure_member(key::vm).ensure_member(key::gpu);
  gpu.ensure_member(key::device).items = cards[0].items;
  gpu.set_member(key::num_gpus, cards.size());
  return config;
}

std::string format_starter_yaml(const Value& starter) {
  return "# Change what differs, then try: kfdsim check FILE; kfdsim show FILE; kfdsim run FILE -- "
         "rocminfo\n"
         "# A value that you delete comes from the ASIC table. Capability words, cache entries, "
         "ids and\n"
         "# links follow from these values; `kfdsim show` lists them, and stating one here "
         "overrides it.\n" +
         write_yaml(starter, [](const Value& value) {
           return Comments{.above = value.field->table == nullptr ? value.field->doc : ""};
         });
}

}  // namespace kfdsim
