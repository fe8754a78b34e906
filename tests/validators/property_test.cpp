// Properties that hold over random machines.

#include <format>
#include <random>

#include "common/text.h"
#include "common/tree_writer.h"
#include "generator/catalog/catalog.h"
#include "generator/generator.h"
#include "generator/load/config.h"
#include "generator/load/resolve.h"
#include "generator/machine/card.h"
#include "generator/machine/host.h"
#include "generator/machine/nodes.h"
#include "tests/support/support.h"
#include "validators/check.h"
#include "validators/diff/diff.h"
#include "validators/dumps/capture.h"
#include "validators/import/import.h"
#include "validators/read_dump.h"

namespace kfdsim {
namespace {

class RandomMachine {
 public:
  explicit RandomMachine(uint32_t seed) : random_(seed) {}

  std::string generate_yaml() {
    const uint32_t sockets = 1 + draw_index(2);
    std::string text =
        std::format("driver: {{profile: '{}'}}\nhost:\n  cpu_clock_mhz: {}\n  cpu_nodes:\n",
                    pick_element(list_driver_profiles()), 2000 + draw_index(2000));
    for (uint32_t i = 0; i < sockets; ++i)
      text += std::format("  - {{cores: {}, memory_size: {} GiB}}\n", 2 + draw_index(90),
                          16 + draw_index(500));
    if (draw_index(4) == 0) text += "other_devices: [{}]\n";
    text += "gpus:\n";
    std::string model;
    for (uint32_t card = 0, count = 1 + draw_index(4); card < count; ++card) {
      if (card == 0 || draw_index(3) == 0)
        model = draw_index(3) == 0 ? pick_element(get_asics()).name
                                   : pick_element(list_embedded_configs("presets/"));
      text += std::format("- extends: {}\n  numa_node: {}\n{}", model, draw_index(sockets),
                          generate_board_yaml(model, card));
    }
    return text;
  }

  uint32_t draw_index(size_t limit) { return random_() % limit; }

  template <typename List>
  typename List::value_type pick_element(const List& list) {
    return list[draw_index(list.size())];
  }

 private:
  std::string generate_board_yaml(const std::string& model, uint32_t index) {
    Value card = load_config(model).get_list(key::gpus)[0];
    fill_from_catalog(card);
    std::string text;
    const auto add_randomly = [&](std::string_view key, const auto& value) {
      if (draw_index(3) == 0) text += std::format("  {}: {}\n", key, value);
    };
    add_randomly("pci_address", std::format("'{:04x}:{:02x}:00.0'", 1 + draw_index(2),
                                            0xe0 - 0x30 * index + draw_index(16)));
    add_randomly("drm_card", 40 - 10 * index);
    add_randomly("unique_id", uint64_t{random_()} << 24 | index);
    add_randomly("fw_version", 30 + draw_index(500));
    add_randomly("revision_id", draw_index(8));
    add_randomly("memory_ecc", draw_index(2));
    add_randomly("subsystem_device_id", draw_index(0x10000));
    add_randomly("max_engine_clk_fcompute", 1000 + draw_index(2000));
    add_randomly("local_mem_size", std::format("{} GiB", 8 + 4 * draw_index(50)));
    add_randomly("pcie_lanes", 1 << draw_index(5));
    add_randomly("pcie_atomics", draw_index(2));
    add_randomly("large_bar", draw_index(2));
    add_randomly("temp_junction_c", 30 + draw_index(60));
    add_randomly("gpu_busy_percent", draw_index(101));
    add_randomly("vbios_version", std::format("'113-{}'", random_()));
    if (card[key::num_xcc] > 1) {
      const auto mode = pick_element(list_compute_modes(card[key::num_xcc]));
      Card native;
      native.num_xcc = card[key::num_xcc];
      text += std::format(
          "  compute_partition: {}\n  memory_partition: {}\n", EnumNameComputePartition(mode),
          EnumNameMemoryPartition(pick_element(list_compatible_memory_modes(native, mode))));
    }
    // The same number of CUs in each array, with others fused off.
    std::vector<uint32_t> masks = card.get_numbers(key::cu_masks);
    for (uint32_t& mask : masks)
      mask = mask >> (card[key::num_cu_per_sh] - 1) == 0 && card[key::simd_per_cu] == 4 &&
                     draw_index(2) == 0
                 ? mask << 1
                 : mask;
    add_randomly("cu_masks", std::format("[{}]", format_list(masks, ", ")));
    return text;
  }

  std::mt19937 random_;
};

Tree generate_tree_from_yaml(const std::string& yaml) {
  static const HostFacts facts = probe_host();
  Value config = expand_config(parse_config(yaml, "random.yaml"));
  return generate_tree(resolve_machine(config, facts));
}

// A capture keeps only the header of PCI config space.
void truncate_config_space(Tree& entry) {
  for (auto& [name, child] : entry.children) {
    if (name == "config") child.content.resize(64);
    truncate_config_space(child);
  }
}

DiffResult diff_trees_exactly(const Tree& a, const Tree& b) {
  return diff_machines({"a", &a}, {"b", &b}, true);
}

TEST(Property, CaptureImportAndGenerateGiveTheSameTree) {
  for (uint32_t seed = 1; seed <= 40; ++seed) {
    const std::string yaml = RandomMachine(seed).generate_yaml();
    SCOPED_TRACE(std::format("seed {}\n{}", seed, yaml));
    Tree original = generate_tree_from_yaml(yaml);
    const test::TempDir directory("/dev/shm");
    write_tree(directory / "m", original);
    const auto dump = read_dump("capture", write_capture(capture_machine(directory / "m", true)));
    const Import import = import_dump(*dump, probe_host());
    const std::string config = format_imported_yaml(import);
    Tree again = generate_tree_from_yaml(config);
    truncate_config_space(original);
    truncate_config_space(again);
    EXPECT_EQ(import.overrides, 0U) << config;
    EXPECT_TRUE(again == original)
        << format_diff_text(diff_trees_exactly(original, again), true, false);
    EXPECT_TRUE(check_machine({"random", original}).findings.empty());
  }
}

// Changes the value on one line of a file, and returns its key if the file has keys.
std::string change_one_value(RandomMachine& random, const std::string& path, Tree& file) {
  const bool has_keys = path.ends_with("properties");
  const std::string old = file.content;
  const std::string_view line =
      has_keys ? random.pick_element(split_tokens(old, "\n")) : std::string_view(old);
  char& last = file.content[line.data() - old.data() + line.find_last_not_of('\n')];
  last = last == '1' ? '0' : '1';
  return has_keys ? std::string(split_tokens(line)[0]) : "";
}

TEST(Property, ExactDiffNamesTheOneValueThatChanged) {
  for (uint32_t seed = 100; seed < 112; ++seed) {
    RandomMachine random(seed);
    const Tree original = generate_tree_from_yaml(random.generate_yaml());
    // Sample by kind, because most files are cache entries.
    std::map<std::string, std::vector<std::string>> by_kind;
    original.visit_entries([&](const std::string& path, const Tree& entry) {
      if (!entry.is_file() || trim_whitespace(entry.content).empty()) return;
      const auto names = split_string(path, '/');
      const bool is_properties = names.back() == "properties";
      by_kind[is_properties                ? std::string(names[names.size() - 3])
              : path.starts_with(kKfdPath) ? "kfd"
                                           : "other"]
          .push_back(path);
    });
    Tree changed = original;
    for (int round = 0; round < 10; ++round) {
      for (const auto& [kind, paths] : by_kind) {
        const std::string path = random.pick_element(paths);
        const std::string key = change_one_value(random, path, *changed.find(path));
        const DiffResult result = diff_trees_exactly(original, changed);
        ASSERT_EQ(result.differences.size(), 1U) << path << ":" << key << "\n"
                                                 << format_diff_text(result, true, false);
        const std::string& named = result.differences[0].path;
        const std::string_view directory = named.starts_with("card") ? "sys/class/drm"
                                           : named.starts_with('/')  ? ""
                                                                     : kTopologyPath;
        EXPECT_EQ(original.resolve_links(std::format("{}/{}", directory, named)), path);
        EXPECT_EQ(result.differences[0].key, key);
        *changed.find(path) = *original.find(path);
      }
    }
  }
}

TEST(Property, EveryCatalogEntryPassesCheck) {
  std::vector<std::string> names = list_embedded_configs("presets/");
  for (const std::string& name : list_embedded_configs("scenarios/")) names.push_back(name);
  for (const Asic& asic : get_asics()) names.push_back(asic.name);
  for (const Product& product : list_products()) names.push_back(format_pci_id(product));
  for (const std::string& name : names) {
    for (const Finding& finding :
         check_machine({name, generate_tree(load_machine(name))}).findings) {
      ADD_FAILURE() << name << ": " << finding.problem;
    }
  }
  EXPECT_GT(names.size(), 500U);
}

TEST(Property, CorruptedDumpsImportOrThrowAnError) {
  const test::TempDir directory("/dev/shm");
  write_tree(directory / "m",
             generate_tree_from_yaml(
                 "gpus: [{extends: phoenix}, {extends: mi308x, compute_partition: dpx}]"));
  const std::string capture = write_capture(capture_machine(directory / "m", true));
  RandomMachine random(7);
  size_t imported = 0;
  for (int round = 0; round < 150; ++round) {
    std::string text = capture;
    for (int edit = 0; edit < 12; ++edit) {
      // Half of the edits go to the nodes' own properties, which most rules read.
      const size_t start = edit % 2 == 0 ? random.draw_index(text.size())
                                         : text.find("simd_count", random.draw_index(text.size())) +
                                               random.draw_index(900);
      const size_t at = text.find(' ', start);
      if (at != std::string::npos && std::isdigit(text[at + 1]) != 0 && text[at - 2] != '\n') {
        text.replace(at + 1, text.find_first_not_of("0123456789", at + 1) - at - 1,
                     random.pick_element(std::vector<std::string>{"0", "1", "7", "4294967295",
                                                                  "18446744073709551615"}));
      }
    }
    try {
      const auto dump = read_dump("capture", text);
      check_machine(*dump);
      generate_tree_from_yaml(format_imported_yaml(import_dump(*dump, probe_host())));
      ++imported;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::StartsWith("capture"));
    }
  }
  EXPECT_GT(imported, 20U);
}

}  // namespace
}  // namespace kfdsim
