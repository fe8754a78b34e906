// Configs for GPUs that are not in the catalog.
#include <format>

#include "common/error.h"
#include "generator/generator.h"
#include "generator/load/edit.h"
#include "tests/support/support.h"

namespace kfdsim {
namespace {

class NewGpu : public testing::Test {
 protected:
  Machine load_text(std::string_view text, const std::vector<std::string>& settings = {}) const {
    return load_machine(directory_.write("next.yaml", text), settings);
  }

  Machine load_device(std::string_view base, std::string_view device_keys,
                      const std::vector<std::string>& settings = {}) const {
    return load_text(std::format("extends: {}\nvm: {{gpu: {{device: {{{}}}}}}}", base, device_keys),
                     settings);
  }

  std::string get_device_error(std::string_view device_keys,
                               const std::vector<std::string>& settings = {}) const {
    try {
      load_device("mi350x", device_keys, settings);
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }

  test::TempDir directory_;
};

TEST_F(NewGpu, ExtendsKeepsTheBaseGpuWhenTheTargetChanges) {
  const std::string keys = "gfx_target_version: gfx1390, device_id: 0x7abc";
  directory_.write("base.yaml", "vm: {gpu: {device: {gfx_target_version: gfx950}}}");
  const Machine machines[] = {
      load_device("mi350x", keys),
      load_device("base.yaml", keys),
      load_text(std::format("gpus: [{{extends: mi350x, {}}}]", keys)),
      load_text(std::format("extends: mi350x\ngpus: [{{{}}}]", keys)),
      load_text("extends: mi350x", {"gfx_target_version=gfx1390", "device_id=0x7abc"}),
      load_text("extends: mi350x", {"device_id=0x7abc", "gfx_target_version=gfx1390"})};
  for (const Machine& machine : machines) {
    SCOPED_TRACE(&machine - machines);
    const Card& card = *machine.cards[0];
    EXPECT_EQ(card.gfx_target_version, 130900U);
    EXPECT_EQ(card.lds_size_kb, 160U);
    EXPECT_EQ(card.wave_front_size, 64U);
    EXPECT_EQ(card.l2_size_kb, 4096U);
  }
}

TEST_F(NewGpu, ExtendsKeepsAProductsOwnValues) {
  const Machine machine =
      load_device("RX 7900 XT", "gfx_target_version: gfx1190, device_id: 0x7abc");
  EXPECT_EQ(machine.nodes[0]->cu_count, 84U);
  EXPECT_EQ(machine.cards[0]->mem_width, 320U);
}

TEST_F(NewGpu, KnownTargetChangesTheGcVersionButNotTheInheritedValues) {
  const Machine machine = load_device("mi350x", "gfx_target_version: gfx942");
  EXPECT_EQ(machine.cards[0]->gc_version, 90403U);
  EXPECT_EQ(machine.cards[0]->lds_size_kb, 160U);
}

TEST_F(NewGpu, EntryWithItsOwnTargetIgnoresTheSharedDevicesAsic) {
  const Machine machine = load_text(
      "vm: {gpu: {device: {gfx_target_version: gfx950}}}\n"
      "gpus: [{}, {gfx_target_version: gfx1100}]");
  EXPECT_EQ(machine.cards[1]->wave_front_size, 32U);
}

TEST_F(NewGpu, InstructionSetSelectsTheDriversRulesButNotTheReportedTarget) {
  const Machine machine =
      load_device("mi350x", "gfx_target_version: gfx1390, instruction_set: gfx942");
  EXPECT_EQ(machine.cards[0]->gfx_target_version, 130900U);
  EXPECT_EQ(machine.cards[0]->instruction_set, 90402U);
  EXPECT_EQ(machine.cards[0]->gc_version, 90403U);
  EXPECT_EQ(load_machine("mi210").cards[0]->instruction_set, 90010U);
  EXPECT_THAT(get_device_error("instruction_set: gfx943"),
              testing::HasSubstr("next.yaml:2: instruction_set: gfx943 is not in the catalog"));
}

TEST_F(NewGpu, PartitionModesAreConfigData) {
  using enum fb::ComputePartition;
  using fb::MemoryPartition::nps1, fb::MemoryPartition::nps3;
  const Machine machine =
      load_device("mi350x",
                  "num_xcc: 12, simd_count: 1536, partition_modes: [{compute_partition: cpx}, "
                  "{compute_partition: tpx, memory_partitions: [nps3]}]",
                  {"compute_partition=tpx"});
  ASSERT_EQ(machine.nodes.size(), 3U);
  EXPECT_EQ(machine.nodes[2]->first_xcc, 8U);
  EXPECT_EQ(machine.cards[0]->memory_partition, nps3);
  EXPECT_THAT(machine.partition_modes[0]->compute, testing::ElementsAre(tpx, cpx));
  EXPECT_THAT(machine.partition_modes[0]->memory, testing::ElementsAre(nps1, nps3));
  // A live change resolves the stored binary config again.
  const Machine changed =
      change_machine(machine, parse_settings(std::vector<std::string>{"compute_partition=cpx"}));
  EXPECT_EQ(changed.nodes.size(), 12U);
  EXPECT_THAT(changed.partition_modes[0]->memory, testing::ElementsAre(nps1, nps3));
}

TEST_F(NewGpu, DefaultPartitionModesFollowTheXccCount) {
  using enum fb::ComputePartition;
  EXPECT_THAT(load_device("mi350p", "num_xcc: 12").partition_modes[0]->compute,
              testing::ElementsAre(spx, dpx, tpx, qpx, cpx));
}

TEST_F(NewGpu, InvalidPartitionModesAreRejected) {
  const std::pair<const char*, const char*> cases[] = {
      {"[{compute_partition: tpx}]", "tpx creates 3 partitions, which do not divide num_xcc (8)"},
      {"[{compute_partition: dpx, memory_partitions: [nps4]}]",
       "nps4 creates 4 memory ranges, which do not divide the 2 partitions of dpx"},
      {"[{compute_partition: spx}, {compute_partition: spx}]", "spx is listed twice"},
      {"[{memory_partitions: [nps1]}]", "compute_partition: required key is missing"},
      {"[{compute_partition: spx}], compute_partition: cpx", "supports only spx"},
      {"[{compute_partition: cpx}], memory_partition: nps2", "it allows nps1"}};
  for (const auto& [modes, message] : cases) {
    EXPECT_THAT(get_device_error(std::format("partition_modes: {}", modes)),
                testing::HasSubstr(message));
  }
}

}  // namespace
}  // namespace kfdsim
