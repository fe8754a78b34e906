#include "generator/config/synonyms.h"

#include "generator/config/scalar.h"

namespace kfdsim {

void fold_synonyms(Value& config, const Origin* only) {
  for (const auto& [path, device_key, scale] : kSynonyms) {
    const Value* found = config.find_path(path);
    if (found == nullptr || (only != nullptr && !found->origin.has_same_source(*only))) continue;
    const Value synonym = *found;
    if (const uint64_t number = synonym.number * scale; number != 0) {
      Value& device =
          config.ensure_member(key::vm).ensure_member(key::gpu).ensure_member(key::device);
      if (device.get_number_or_zero(device_key) == 0)
        device.set_member(device_key, number, synonym.origin);
      check_range(device.get_member(device_key));
      if (device[device_key] != number) continue;
    }
    config.find_path(path.get_parent())->erase_member(path.get_last_key());
  }
}

}  // namespace kfdsim
