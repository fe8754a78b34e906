#include "generator/machine/ip_versions.h"

#include <map>

#include "generator/config/scalar.h"
#include "schemas/machine.h"

namespace kfdsim {
namespace {

struct Version {
  uint32_t packed;
  Origin origin;
};

std::map<uint64_t, Version> parse_ip_versions(const Value& card) {
  constexpr size_t kMaxVersions = 256;
  std::map<uint64_t, Version> versions;
  for (const Value& entry : card.get_list(key::ip_versions)) {
    if (!entry.has_key(key::hardware_id) || !entry.has_key(key::major)) {
      throw_error_at(entry.get_location(),
                     "give hardware_id and major, as in {{hardware_id: 11, major: 12}}");
    }
    const Version version = {
        pack_ip_version(entry[key::major], entry.get_number_or_zero(key::minor),
                        entry.get_number_or_zero(key::revision)),
        entry.origin};
    if (!versions.emplace(entry[key::hardware_id], version).second) {
      throw_error_at(entry.get_location(key::hardware_id), "{} is listed twice; keep one",
                     entry[key::hardware_id]);
    }
    if (versions.size() > kMaxVersions) {
      throw_error_at(entry.get_location(), "more entries than the limit of {}", kMaxVersions);
    }
  }
  return versions;
}

}  // namespace

void apply_core_ip_versions(Value& card) {
  const auto versions = parse_ip_versions(card);
  for (const auto& [hardware_id, key] : {std::pair{11, key::gc_version}, {42, key::sdma_version}}) {
    const auto found = versions.find(hardware_id);
    if (found == versions.end()) continue;
    card.set_member(key, found->second.packed, found->second.origin);
    check_range(*card.find_member(key));
  }
}

void apply_ip_versions(Value& card) {
  for (const auto& [hardware_id, version] : parse_ip_versions(card)) {
    bool is_listed = false;
    for (Value& block : card.ensure_member(key::ip_blocks).items) {
      if (block.get_number_or_zero(key::hw_id) != hardware_id) continue;
      block.set_member(key::version, version.packed, version.origin);
      is_listed = true;
    }
    if (is_listed) continue;
    Value& block = card.append_element(key::ip_blocks);
    block.set_member(key::hw_id, hardware_id, version.origin);
    block.set_member(key::instance, 0);
    block.set_member(key::version, version.packed, version.origin);
  }
}

}  // namespace kfdsim
