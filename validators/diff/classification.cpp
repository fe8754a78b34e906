#include "validators/diff/classification.h"

#include <fnmatch.h>

#include <format>
#include <map>

#include "common/text.h"
#include "generator/config/scalar.h"
#include "generator/sysfs/attributes.h"

namespace kfdsim {
namespace {

using enum DiffCategory;

// The files that the attribute tables do not declare. The first match counts.
constexpr std::pair<const char*, DiffCategory> kPatterns[] = {
    {"vendor", hardware},
    {"device", hardware},
    {"ip_discovery/die/0/11/*/m??or", hardware},
    {"ip_discovery/die/0/11/*/revision", hardware},
    {"ip_discovery*", board},
    {"subsystem_*", board},
    {"revision", board},
    {"class", board},
    {"fw_version*", board},
    {"*uevent", identity},
    {"modalias", identity},
    {"drm*", identity},
    {"xgmi_hive_info*", identity},
    {"*power/*", sensor},
    {"power_state", sensor},
    {"*_input", sensor},
    {"*_average", sensor},
    {"*_busy_percent", sensor},
    {"*_err_count", sensor},
    {"pp_dpm_*", sensor},
    {"hwmon*", driver},
    {"pp_*", driver},
    {"ras*", driver},
    {"mem_info_*", driver},
};

std::string format_link_flags(uint64_t flags) {
  std::vector<std::string_view> names;
  int bit = 0;
  for (const char* name :
       {"enabled", "non_coherent", "no_atomics_32", "no_atomics_64", "no_peer_to_peer_dma"}) {
    if ((flags >> bit++ & 1) != 0) names.emplace_back(name);
  }
  return names.empty() ? "none" : format_list(names, ", ");
}

std::string decode_property(PropertyFile file, std::string_view key, uint64_t number) {
  if (file == PropertyFile::link && key == "flags") return format_link_flags(number);
  if (file == PropertyFile::link && key == "type") {
    static const std::map<uint64_t, std::string> kTypes = {{kHyperTransportLink, "HyperTransport"},
                                                           {kPcieLink, "PCIe"},
                                                           {kQpiLink, "QPI"},
                                                           {kXgmiLink, "xGMI"}};
    return kTypes.contains(number) ? kTypes.at(number) : "";
  }
  if (file == PropertyFile::cache && key == "type")
    return (number & 2) != 0 ? "instruction" : "data";
  if (key == "heap_type")
    return number == 0 ? "system" : number == 1 ? "public VRAM" : "private VRAM";
  if (key == "gfx_target_version") return format_gfx_name(number);
  if (key == "size_in_bytes") return format_rounded_size(number);
  if (key == "device_id" || key == "vendor_id" || key.starts_with("capability") ||
      key.ends_with("_mask")) {
    return std::format("{:#x}", number);
  }
  return "";
}

}  // namespace

DiffCategory classify_card_file(std::string_view path) {
  std::string name(path);
  if (const size_t slash = name.find('/', 6);
      name.starts_with("hwmon/hwmon") && slash != std::string::npos) {
    name.erase(5, slash - 5);
  }
  if (const Attribute* attribute = find_attribute(name)) return attribute->category;
  for (const auto& [pattern, category] : kPatterns) {
    if (::fnmatch(pattern, name.c_str(), 0) == 0) return category;
  }
  return host;
}

std::string describe_value(PropertyFile file, std::string_view key, std::string_view value) {
  if (key == kSiblingMapKey.name) {
    std::vector<uint32_t> set;
    for (uint32_t i = 0; i < value.size(); i += 2) {
      if (value[i] == '1') set.push_back(i / 2);
    }
    return std::format("bits {} of {}", format_ranges(set), (value.size() + 1) / 2);
  }
  const auto number = parse_number(value);
  const std::string description = number ? decode_property(file, key, *number) : "";
  return description.empty() ? std::string(value) : std::format("{} ({})", value, description);
}

}  // namespace kfdsim
