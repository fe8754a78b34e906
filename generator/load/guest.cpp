#include "generator/load/guest.h"

#include "common/text.h"
#include "generator/config/scalar.h"
#include "schemas/machine.h"

namespace kfdsim {
namespace {

void apply_guest_isa(Value& card, const Value& guest) {
  const Value* isa = guest.find_member(key::guest_isa);
  if (isa == nullptr || isa->text.empty()) return;
  const auto target = parse_gfx_name(trim_whitespace(isa->text));
  if (!target)
    throw_error_at(isa->get_location(), "'{}' is not a gfx target, such as gfx950", isa->text);
  if (card.find_number(key::gfx_target_version).value_or(*target) != *target) {
    throw_error_at(isa->get_location(), "guest_device is a {}; change one to match",
                   format_gfx_name(card[key::gfx_target_version]));
  }
  if (!card.has_key(key::gfx_target_version))
    card.set_member(key::gfx_target_version, *target, isa->origin);
}

void apply_guest_revision(Value& card, const Value& guest) {
  const auto revision =
      static_cast<fb::DbtSiliconRevision>(guest.get_number_or_zero(key::guest_revision));
  if (revision == fb::DbtSiliconRevision::unspecified) return;
  if (card.find_number(key::gfx_target_version) != pack_ip_version(12, 5)) {
    throw_error_at(guest.get_location(key::guest_revision),
                   "is a revision of gfx1250; give that as guest_isa");
  }
  const uint64_t id = revision == fb::DbtSiliconRevision::gfx1250_b0 ? 1 : 0;
  if (card.get_number_or_zero(key::revision_id) != 0 &&
      card.get_number_or_zero(key::revision_id) != id) {
    throw_error_at(guest.get_location(key::guest_revision),
                   "means revision_id {}; change one to match", id);
  }
  card.set_member(key::revision_id, id, guest.find_member(key::guest_revision)->origin);
}

}  // namespace

bool has_guest(const Value& config) {
  const Value* guest = config.find_member(key::dbt_guest);
  return guest != nullptr && guest->is_enabled(key::enabled);
}

bool requests_host_gpus(const Value& config) {
  return has_guest(config) && config.get_member(key::dbt_guest).is_enabled(key::keep_host_gpus);
}

void append_guest(Value& config) {
  std::vector<Value>& cards = config.ensure_member(key::gpus).items;
  std::erase_if(cards, [](const Value& card) { return card.is_enabled(key::guest); });
  if (!has_guest(config)) return;
  const Value& guest = *config.find_member(key::dbt_guest);
  Value card = Value::make_element(get_config_field(key::gpus), guest.origin);
  if (const Value* device = guest.find_member(key::guest_device)) card.apply_overlay(*device);
  card.erase_member(key::extends);
  if (card.has_key(key::count))
    throw_error_at(card.get_location(key::count), "a machine can have only one guest");
  apply_guest_isa(card, guest);
  apply_guest_revision(card, guest);
  if (card.items.empty())
    throw_error_at(guest.get_location(), "give guest_isa, guest_device or both");
  card.set_member(key::guest, true, make_rule_origin("dbt_guest appends it"));
  card.set_default(key::hive_id, 0, "a guest joins no hive");
  uint64_t last_probe = 0;
  for (const Value& other : cards)
    last_probe = std::max(last_probe, other.get_number_or_zero(key::probe_order));
  if (last_probe != 0) card.set_default(key::probe_order, last_probe, "a guest comes last");
  cards.push_back(std::move(card));
}

void check_passthrough(const Value& resolved) {
  const bool asked = requests_host_gpus(resolved);
  bool has_real_card = false;
  for (const Value& card : resolved.get_list(key::gpus)) {
    has_real_card |= card.is_enabled(key::passthrough);
    if (card.is_enabled(key::passthrough) && !asked) {
      throw_error_at(card.get_location(key::passthrough),
                     "only dbt_guest.keep_host_gpus gives real GPUs");
    }
    // Before gfx9, doorbells are indexed by queue id, which must be distinct from the real driver's
    // ids.
    if (asked && !card.is_enabled(key::passthrough) &&
        card[key::gfx_target_version] < pack_ip_version(9)) {
      throw_error_at(card.get_location(key::gfx_target_version),
                     "a GPU before gfx9 is not implemented with keep_host_gpus");
    }
  }
  if (asked && resolved.has_key(key::visible)) {
    throw_error_at(resolved.get_location(key::visible),
                   "is not implemented with keep_host_gpus; use ROCR_VISIBLE_DEVICES");
  }
  if (asked && !has_real_card) {
    throw_error_at(resolved.find_member(key::dbt_guest)->get_location(key::keep_host_gpus),
                   "the host's GPUs are kept only by 'kfdsim run'");
  }
}

}  // namespace kfdsim
