// Infers a card's values from its PCI directory, using the attribute tables that generate those
// files.

#include <charconv>
#include <format>

#include "common/text.h"
#include "generator/config/scalar.h"
#include "generator/machine/nodes.h"
#include "generator/sysfs/attributes.h"
#include "generator/sysfs/gpu_metrics.h"
#include "generator/sysfs/pci_function.h"
#include "validators/import/infer.h"

namespace kfdsim {
namespace {

// "0: 500Mhz *" lines. On recent Radeons the middle one of three is the clock now, not a level.
std::vector<uint32_t> parse_levels(std::string_view text) {
  std::vector<uint32_t> levels;
  for (const std::string_view token : split_tokens(text)) {
    const auto mhz = to_lower(token).ends_with("mhz")
                         ? parse_number(token.substr(0, token.size() - 3))
                         : std::nullopt;
    if (mhz && *mhz <= 0xffff && (levels.empty() || *mhz >= levels.back())) levels.push_back(*mhz);
  }
  return levels;
}

void infer_from_attribute(ImportedCard& card, const Attribute& attribute) {
  const auto text = card.drm->find_text(attribute.name);
  if (!text || !attribute.field) return;
  const Field& field = get_device_table().get_field(*attribute.field);
  std::string value(*text);
  if (field.list) {
    if (const auto levels = parse_levels(value); !levels.empty())
      card.derivable.set_member(NumberListKey{field.key}, levels);
    return;
  }
  int64_t number = 0;
  if (attribute.scale != 1 &&
      std::from_chars(text->data(), text->data() + text->size(), number).ec == std::errc()) {
    value = std::to_string(number / attribute.scale);
  }
  try {
    (field.per_card || field.type == Field::Type::enumeration ? card.explicit_values
                                                              : card.derivable)
        .put_member(parse_scalar(field, value, {}));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the file becomes an override instead.
  }
}

void infer_pci_values(ImportedCard& card) {
  const CardView& drm = *card.drm;
  const auto hex = [&](std::string_view file, std::string_view fallback) {
    return parse_number(drm.find_text(file).value_or(fallback), 16);
  };
  const auto subsystem = split_string(drm.find_uevent_value("PCI_SUBSYS_ID").value_or(""), ':');
  if (drm.address) card.explicit_values.set_member(key::pci_address, drm.address->to_string());
  card.set_explicit(key::device_id, drm.device_id);
  card.set_explicit(key::pci_revision_id, hex("revision", ""));
  card.set_explicit(key::subsystem_vendor_id, hex("subsystem_vendor", subsystem[0]));
  card.set_explicit(key::subsystem_device_id, hex("subsystem_device", subsystem.back()));
  card.set_derivable(key::pci_class, hex("class", drm.find_uevent_value("PCI_CLASS").value_or("")));
  if (const auto lanes = read_number(drm.find_file("current_link_width")); lanes > 0 && lanes <= 32)
    card.set_derivable(key::pcie_lanes, lanes);
  for (uint32_t generation = 1; generation <= 6; ++generation) {
    if (drm.find_text("current_link_speed") == format_link_speed(generation))
      card.set_derivable(key::pcie_generation, generation);
  }
  if (const auto status = drm.find_text("power/runtime_status"))
    card.set_derivable(key::suspended, *status == "suspended");
}

void infer_device_numbers(ImportedCard& card, const ImportContext& context) {
  const CardView& drm = *card.drm;
  card.set_explicit(key::drm_card, drm.card_minor);
  if (const Tree* minors = drm.find_file("drm")) {
    for (const auto& [name, entry] : minors->children)
      card.set_explicit(key::drm_render_minor, parse_numeric_suffix("renderD", name));
  }
  if (const Tree* hwmon = drm.find_file("hwmon")) {
    for (const auto& [name, entry] : hwmon->children)
      card.set_explicit(key::hwmon_index, parse_numeric_suffix("hwmon", name));
  }
  if (!card.explicit_values.has_key(key::unique_id))
    card.set_explicit(key::unique_id, parse_number(drm.find_text("unique_id").value_or(""), 16));
  if (!card.explicit_values.has_key(key::unique_id) && !drm.device->partial)
    card.set_derivable(key::unique_id, 0);
  const auto numa_node = read_number(drm.find_file("numa_node"));
  if (numa_node && *numa_node < context.view.list_cpus().size())
    card.set_explicit(key::numa_node, numa_node);
  card.set_explicit(
      key::hive_id,
      read_number(context.view.root->follow_links(drm.path + "/xgmi_hive_info/xgmi_hive_id")));
}

void infer_memory_pools(ImportedCard& card) {
  const auto total = read_number(card.drm->find_file("mem_info_vram_total"));
  const auto visible = read_number(card.drm->find_file("mem_info_vis_vram_total"));
  if (!total) return;
  const bool integrated = card[key::apu] != 0 && card[key::num_xcc] == 1;
  if (integrated) card.set_explicit(key::carve_out_size, total);
  if (!card.explicit_values.has_key(key::local_mem_size)) {
    card.set_explicit(key::local_mem_size,
                      integrated ? read_number(card.drm->find_file("mem_info_gtt_total")) : total);
  }
  if (visible) card.set_derivable(key::large_bar, *visible == *total);
}

void infer_firmware(ImportedCard& card) {
  const Tree* directory = card.drm->find_file("fw_version");
  if (directory == nullptr) return;
  card.derivable.ensure_member(key::firmware);
  constexpr std::string_view kSuffix = "_fw_version";
  for (const auto& [file, entry] : directory->children) {
    const auto version = read_number(&entry);
    if (!version || *version > UINT32_MAX || !file.ends_with(kSuffix)) continue;
    const std::string name = file.substr(0, file.size() - kSuffix.size());
    std::optional<NumberKey> field;
    if (name == "mec") field = key::fw_version;
    if (name == "sdma") field = key::sdma_fw_version;
    if (name == "mes" && *version != 0) {
      field = key::mes_revision;
      card.explicit_values.erase_member(*field);
    }
    if (field && card.explicit_values.find_number(*field).value_or(*version) == *version) {
      card.set_explicit(*field, version);
      continue;
    }
    Value& firmware = card.derivable.append_element(key::firmware);
    firmware.set_member(key::name, name);
    firmware.set_member(key::version, *version);
  }
}

void infer_ip_blocks(ImportedCard& card) {
  for (const auto& [hw_id, instances] :
       list_numbered_children(card.drm->find_file("ip_discovery/die/0"))) {
    for (const auto& [instance, directory] : list_numbered_children(instances)) {
      const auto number = [&, here = directory](const char* name) {
        return static_cast<uint32_t>(read_number(here->find(name)).value_or(0));
      };
      std::vector<uint32_t> bases;
      for (const auto token :
           split_tokens(read_file_text(directory->find("base_addr")).value_or("")))
        bases.push_back(parse_number(token).value_or(0));
      Value& block = card.derivable.append_element(key::ip_blocks);
      block.set_member(key::hw_id, hw_id);
      block.set_member(key::instance, instance);
      block.set_member(key::version, pack_ip_version(number("major") % 100, number("minor") % 100,
                                                     number("revision") % 100));
      block.set_member(key::base_addresses, bases);
      if (number("harvest") != 0) block.set_member(key::harvest, number("harvest"));
    }
  }
}

// If a complete directory lacks a file, the board lacks that feature.
void infer_absent_features(ImportedCard& card) {
  const CardView& drm = *card.drm;
  if (drm.device->partial) return;
  for (const auto& [file, field] : {std::pair{"product_name", key::product_name},
                                    {"mem_info_vram_vendor", key::vram_vendor},
                                    {"gpu_metrics", key::gpu_metrics_version}}) {
    if (drm.find_file(file) == nullptr) card.derivable.set_member(field, "");
  }
  for (const auto& [file, field] : {std::pair{"hwmon/fan1_max", key::fan_max_rpm},
                                    {"hwmon/power1_cap", key::power_cap_default_w}}) {
    if (drm.find_file(file) == nullptr) card.set_derivable(field, 0);
  }
  for (const auto& [file, field] :
       {std::pair<const char*, ListKey>{"pp_dpm_socclk", key::socclk_levels},
        {"pp_dpm_fclk", key::fclk_levels},
        {"ip_discovery", key::ip_blocks}}) {
    if (drm.find_file(file) == nullptr) card.derivable.ensure_member(field);
  }
  const Tree* level = drm.find_file("power_dpm_force_performance_level");
  const bool read_only = level != nullptr && level->mode != 0 && (level->mode & 0200) == 0;
  if (drm.find_file("physfn") != nullptr || read_only)
    card.set_derivable(key::virtual_function, true);
}

}  // namespace

void infer_from_drm(ImportedCard& card, const ImportContext& context) {
  infer_pci_values(card);
  for (const auto table : {get_device_attributes(), get_hwmon_attributes()}) {
    for (const Attribute& attribute : table) infer_from_attribute(card, attribute);
  }
  if (card.explicit_values.find_number(key::compute_partition) ==
      std::to_underlying(fb::ComputePartition::spx))
    card.explicit_values.erase_member(key::compute_partition);
  if (card.explicit_values.find_number(key::memory_partition) ==
      std::to_underlying(fb::MemoryPartition::nps1))
    card.explicit_values.erase_member(key::memory_partition);
  infer_device_numbers(card, context);
  infer_memory_pools(card);
  infer_firmware(card);
  infer_ip_blocks(card);
  infer_absent_features(card);
  if (const auto metrics = card.drm->find_text("gpu_metrics"); metrics && metrics->size() >= 4) {
    const std::string layout = std::format("{:d}.{:d}", (*metrics)[2], (*metrics)[3]);
    if (std::ranges::count(list_gpu_metrics_versions(), layout) != 0)
      card.derivable.set_member(key::gpu_metrics_version, layout);
  }
  const Properties errors(card.drm->find_file("ras/umc_err_count"));
  card.set_derivable(key::ecc_uncorrectable, errors.find_number("ue:"));
  card.set_derivable(key::ecc_correctable, errors.find_number("ce:"));
  if (!card.drm->device->partial) {
    // Old drivers keep RAS out of the capability word.
    for (const auto& [field, file] :
         {std::pair{key::memory_ecc, "ras/umc_err_count"}, {key::sram_ecc, "ras/gfx_err_count"}}) {
      if (!card.explicit_values.is_enabled(field))
        card.set_explicit(field, card.drm->find_file(file) != nullptr);
    }
    if (!card.explicit_values.has_key(key::hive_id)) card.set_derivable(key::hive_id, 0);
  }
  const Tree* nodes = context.view.root->find(std::format("{}/nodes", kTopologyPath));
  const auto is_unreadable = [](const NodeView& node) { return node.properties.lines.empty(); };
  if (card.nodes.empty() && nodes != nullptr && !nodes->partial &&
      std::ranges::none_of(context.view.nodes, is_unreadable)) {
    card.set_derivable(key::kfd_support, false);
  }
}

std::vector<Value> infer_other_devices(const ImportContext& context) {
  std::vector<Value> devices;
  for (const CardView& drm : context.view.cards) {
    if (drm.is_amdgpu() || !drm.address || !drm.find_uevent_value("DRIVER")) continue;
    Value& device = devices.emplace_back(Value::make_element(get_config_field(key::other_devices)));
    device.set_member(key::pci_address, drm.address->to_string());
    device.set_member(key::vendor_id, drm.vendor_id & 0xffff);
    device.set_member(key::device_id, drm.device_id & 0xffff);
    device.set_member(
        key::pci_class,
        parse_number(drm.find_uevent_value("PCI_CLASS").value_or(""), 16).value_or(0x030000) &
            0xffffff);
    device.set_member(key::other_device_driver, std::string(*drm.find_uevent_value("DRIVER")));
    device.set_member(key::drm_card, drm.card_minor);
    device.set_member(key::drm_render_minor, 0);
    if (const Tree* minors = drm.find_file("drm")) {
      for (const auto& [name, entry] : minors->children) {
        if (const auto minor = parse_numeric_suffix("renderD", name))
          device.set_member(key::drm_render_minor, *minor);
      }
    }
    const auto numa_node = read_number(drm.find_file("numa_node"));
    if (numa_node > 0 && *numa_node < context.view.list_cpus().size())
      device.set_member(key::numa_node, *numa_node);
  }
  return devices;
}

}  // namespace kfdsim
