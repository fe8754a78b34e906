#include "generator/catalog/catalog.h"

#include <format>
#include <set>

#include "generator/generator.h"
#include "generator/load/config.h"
#include "generator/machine/card.h"
#include "tests/support/support.h"

namespace kfdsim {
namespace {

std::string select_product_name(const ProductQuery& query) {
  const auto product = select_product(query);
  return product ? product->name : "(none)";
}

TEST(ProductSelection, UsesRevisionThenNameThenCuCountThenMemory) {
  const std::string xt_name = "Radeon RX 7900 XT";
  const uint64_t gre_memory = uint64_t{16368} << 20;
  EXPECT_EQ(select_product_name({.device_id = 0x744c}), "AMD Radeon RX 7900 XTX");
  EXPECT_EQ(select_product_name({.device_id = 0x744c, .revision = 0xce, .name = xt_name}),
            "AMD Radeon RX 7900 GRE");
  EXPECT_EQ(select_product_name({.device_id = 0x744c, .name = xt_name, .cu_count = 72}),
            "AMD Radeon RX 7900 XT");
  EXPECT_EQ(select_product_name({.device_id = 0x744c, .cu_count = 72, .memory_size = gre_memory}),
            "AMD Radeon RX 7900M");
  EXPECT_EQ(select_product_name({.device_id = 0x744c, .memory_size = gre_memory}),
            "AMD Radeon RX 7900 GRE");
  EXPECT_EQ(select_product_name({.device_id = 0x744c, .revision = 0x01, .cu_count = 84}),
            "AMD Radeon RX 7900 XT");
}

TEST(ProductSelection, CuCountDistinguishesProductsThatShareIdRevisionAndName) {
  for (const auto& [cu_count, expected] : {std::pair{104U, "mi250"}, {110U, "mi250x"}}) {
    const auto product = select_product({.device_id = 0x740c,
                                         .revision = 1,
                                         .name = "AMD Instinct MI250X/MI250",
                                         .cu_count = cu_count});
    EXPECT_EQ(get_catalog_name(product.value()), expected);
  }
}

TEST(ProductSelection, NeedsANameOrTargetWithoutADeviceId) {
  EXPECT_EQ(select_product_name({.name = "Radeon VII"}), "AMD Radeon VII");
  EXPECT_EQ(select_product_name({.gfx_target_version = 110000, .cu_count = 84}),
            "AMD Radeon RX 7900 XT");
  EXPECT_EQ(select_product_name({.name = "AMD Radeon Graphics", .cu_count = 84}), "(none)");
  EXPECT_EQ(select_product_name({.device_id = 0x744c, .gfx_target_version = 90402}), "(none)");
  EXPECT_FALSE(find_catalog_config("nodes/MI60"));
}

TEST(ProductValues, CutDownModelsHaveTheirOwn) {
  struct Expected {
    const char* name;
    uint32_t cu_count, memory_mib, mem_width, l3_mib, watts;
  };
  for (const Expected& expected : {Expected{"RX 7900 XT", 84, 20464, 320, 80, 265},
                                   {"RX 7900 GRE", 80, 16368, 256, 64, 260},
                                   {"RX 7600 XT", 32, 16368, 128, 32, 190},
                                   {"RX 7700 XT", 54, 12272, 192, 48, 245},
                                   {"RX 6600", 28, 8176, 128, 32, 132},
                                   {"Radeon PRO W7800", 70, 32752, 256, 64, 260},
                                   {"Radeon VII", 60, 16368, 4096, 0, 295},
                                   {"MI60", 64, 32752, 4096, 0, 300},
                                   {"MI350P", 128, 147440, 4096, 128, 600}}) {
    SCOPED_TRACE(expected.name);
    const Machine machine = load_machine(expected.name);
    const Card& card = *machine.cards[0];
    EXPECT_EQ(machine.nodes[0]->cu_count, expected.cu_count);
    EXPECT_EQ(card.local_mem_size >> 20, expected.memory_mib);
    EXPECT_EQ(card.mem_width, expected.mem_width);
    EXPECT_EQ(card.l3_size_kb / 1024, expected.l3_mib);
    EXPECT_EQ(card.power_cap_w, expected.watts);
  }
}

// This also keeps each preset equal to its row, from which it gets its sources.
TEST(ProductValues, EveryProductLoadsWithTheValuesOfItsRow) {
  std::set<const Source*> used_sources = {nullptr};
  for (const Product& product : list_products()) {
    Value card = load_config(get_catalog_name(product)).get_list(key::gpus)[0];
    fill_from_catalog(card);
    SCOPED_TRACE(std::format("products.csv:{}", product.line));
    EXPECT_EQ(card.get_text(key::marketing_name),
              product.name.empty() ? "AMD Radeon Graphics" : product.name);
    for (const NumberKey key : kProductKeys) {
      const ProductValue value = product.get_value(key);
      EXPECT_EQ(card[key], value.number) << key.get_name();
      used_sources.insert(value.source);
    }
  }
  EXPECT_EQ(used_sources.size(), get_sources().size() + 1);
}

TEST(ProductValues, ListAndShowMarkEachEstimate) {
  using testing::AllOf, testing::ContainsRegex, testing::HasSubstr, testing::Not;
  EXPECT_THAT(test::run_shell("kfdsim list mi350p").out,
              AllOf(ContainsRegex("128 +144 GiB +~4096 .* 600 +estimated"),
                    HasSubstr("~ marks an estimate"), Not(HasSubstr("vendor table"))));
  EXPECT_THAT(test::run_shell("kfdsim show 'RX 7900M'").out,
              AllOf(ContainsRegex("mem_width +256 [^\n]*from TechPowerUp"),
                    ContainsRegex("l3_size_kb +65536 [^\n]*: estimated\n"),
                    ContainsRegex("mem_clk_max [^\n]*estimated")));
  EXPECT_EQ(test::run_shell("kfdsim list --all --json | jq '[.[] | select(.fidelity == "
                            "\"database\" or .fidelity == \"vendor_table\") | .sources[]] | "
                            "length > 500 and all(. != null)'")
                .out,
            "true\n");
}

TEST(ProductValues, CpuinfoNamesTheApuForLibdrm) {
  const Tree tree = generate_tree(load_machine("gfx1036"));
  EXPECT_THAT(tree.find("proc/cpuinfo")->content,
              testing::ContainsRegex("model name[^\n]* w/ Radeon Graphics\n"));
  EXPECT_EQ(generate_tree(load_machine("mi210")).find("proc/cpuinfo"), nullptr);
}

}  // namespace
}  // namespace kfdsim
