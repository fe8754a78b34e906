// Buffer range checks on each generation, by the rules of AMD's ISA guides, and D16 loads.
#include <format>
#include <numeric>

#include "sim/support/bits.h"
#include "tests/kernels/registers.h"

namespace kfdsim::test {
namespace {

constexpr uint32_t kStoredValue = 0xdddddddd;
constexpr uint32_t kMemoryDwords = 256;

// RDNA's OOB_SELECT. Earlier generations choose the check from the descriptor and the instruction.
enum RangeCheck : uint32_t { kIndexAndOffset, kIndexOnly, kNotEmpty, kRaw };

struct Descriptor {
  uint32_t record_count;
  uint32_t stride = 0;
  RangeCheck check = kRaw;
  bool is_swizzled = false, adds_lane_id = false, has_format = true;
};

struct Access {
  uint32_t vgpr_offset = 0, instruction_offset = 0, scalar_offset = 0;
  std::optional<uint32_t> index;
};

using Dwords4 = std::array<uint32_t, 4>;

class Buffers : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { KFDSIM_REQUIRE(find_program("clang-22")); }

  bool is_rdna() const { return gpu_.target.has_feature(isa::Feature::buffer_oob_select); }

  // Every lane does the same access, on v[4:7]. Dword i of the memory holds 100 + i before it.
  // Returns those registers afterwards.
  Dwords4 run_access(std::string_view instruction, const Descriptor& descriptor,
                     const Access& access, uint32_t lane_count = 64) {
    std::iota(memory_, memory_ + kMemoryDwords, 100);
    auto* output = gpu_.allocate_array<Dwords4>(1);
    const std::string source = std::format(
        R"(s_load_dwordx8 s[8:15], s[0:1], 0
           v_mov_b32 v2, {}
           v_mov_b32 v3, {}
           s_mov_b32 s4, {}
           s_mov_b32 s5, 0
           .irp data, v4, v5, v6, v7
           v_mov_b32 \data, {}
           .endr
           {}, {}, s[8:11], s4 {} offen offset:{}
           buffer_store_dwordx4 v[4:7], off, s[12:15], s5)",
        access.index.value_or(0), access.vgpr_offset, access.scalar_offset, kStoredValue,
        instruction, access.index ? "v[2:3]" : "v3", access.index ? "idxen" : "",
        access.instruction_offset);
    std::vector<uint64_t> arguments = encode_descriptor(memory_, descriptor);
    arguments.append_range(encode_descriptor(output, {sizeof *output}));
    EXPECT_EQ(
        gpu_.run_kernel(gpu_.assemble_kernel(source), arguments, {.workgroup_size = lane_count}),
        "");
    return *output;
  }

  // With one active lane and with all, which take different paths through the simulator.
  Dwords4 load_dwords(const Descriptor& descriptor, const Access& access) {
    const Dwords4 loaded = run_access("buffer_load_dwordx4 v[4:7]", descriptor, access, 1);
    if (!descriptor.adds_lane_id) {
      EXPECT_EQ(run_access("buffer_load_dwordx4 v[4:7]", descriptor, access), loaded);
    }
    return loaded;
  }

  std::vector<uint32_t> find_changed_dwords() const {
    std::vector<uint32_t> indices;
    for (uint32_t i = 0; i < kMemoryDwords; ++i) {
      if (memory_[i] != 100 + i) indices.push_back(i);
    }
    return indices;
  }

  std::vector<uint32_t> store_dwords(std::string_view instruction, const Descriptor& descriptor,
                                     const Access& access) {
    run_access(instruction, descriptor, access);
    return find_changed_dwords();
  }

  RawGpu gpu_{GetParam()};

 private:
  std::vector<uint64_t> encode_descriptor(const void* base, const Descriptor& descriptor) const {
    const uint32_t swizzle_bit =
        gpu_.target.has_feature(isa::Feature::buffer_swizzle_size) ? 62 : 63;
    const uint32_t format = !descriptor.has_format ? 0 : is_rdna() ? 20 << 12 : 4 << 15;
    const uint32_t dword_elements =
        gpu_.target.has_feature(isa::Feature::buffer_element_size) ? 1 << 19 : 0;
    const uint32_t flags = format | dword_elements | uint32_t{descriptor.adds_lane_id} << 23 |
                           (is_rdna() ? descriptor.check << 28 : 0);
    return {get_address(base) | uint64_t{descriptor.stride} << 48 |
                uint64_t{descriptor.is_swizzled} << swizzle_bit,
            join_dwords(descriptor.record_count, flags)};
  }

  uint32_t* const memory_ = gpu_.allocate_array(kMemoryDwords);
};

using testing::ElementsAre;
using testing::IsEmpty;

TEST_P(Buffers, ARawBufferChecksEachDword) {
  EXPECT_THAT(load_dwords({32}, {8, 8}), ElementsAre(104, 105, 106, 107));
  EXPECT_THAT(load_dwords({32}, {12, 12}), ElementsAre(106, 107, 0, 0));
  EXPECT_THAT(load_dwords({30}, {12, 12}), ElementsAre(106, 0, 0, 0));
  EXPECT_THAT(store_dwords("buffer_store_dwordx4 v[4:7]", {32}, {20}), ElementsAre(5, 6, 7));
}

TEST_P(Buffers, AnOffsetDoesNotWrapIntoRange) {
  EXPECT_THAT(store_dwords("buffer_store_dwordx4 v[4:7]", {64}, {0xffffffff}), IsEmpty());
  EXPECT_THAT(store_dwords("buffer_store_dwordx2 v[4:5]", {64}, {0xfffffffc}), IsEmpty());
  EXPECT_THAT(load_dwords({64}, {0xfffffff8, 16}), ElementsAre(0, 0, 0, 0));
}

TEST_P(Buffers, TheScalarOffsetReducesARawBuffersSize) {
  EXPECT_THAT(load_dwords({32}, {4, 0, 16}), ElementsAre(105, 106, 107, 0));
  EXPECT_THAT(load_dwords({32}, {0, 0, 64}), ElementsAre(0, 0, 0, 0));
}

TEST_P(Buffers, AnAtomicIsInRangeOnlyAsAWhole) {
  EXPECT_THAT(store_dwords("buffer_atomic_swap_x2 v[4:5]", {16}, {8}), ElementsAre(2, 3));
  EXPECT_THAT(store_dwords("buffer_atomic_swap_x2 v[4:5]", {12}, {8}), IsEmpty());
}

TEST_P(Buffers, ADescriptorWithoutAFormatIsUnbound) {
  EXPECT_THAT(load_dwords({.record_count = 64, .has_format = false}, {}), ElementsAre(0, 0, 0, 0));
}

TEST_P(Buffers, AStructuredBufferChecksItsIndex) {
  // gfx8 counts an unswizzled buffer in bytes.
  const uint32_t unit = gpu_.target.has_feature(isa::Feature::buffer_element_size) ? 16 : 1;
  const Descriptor records{3 * unit, 16, kIndexOnly};
  EXPECT_THAT(load_dwords(records, {.index = 2}), ElementsAre(108, 109, 110, 111));
  EXPECT_THAT(load_dwords(records, {.index = 3}), ElementsAre(0, 0, 0, 0));
  // Dword d of record i is at dword 8 * d + i.
  const Descriptor swizzled{3, 16, kRaw, true};
  EXPECT_THAT(load_dwords(swizzled, {.index = 2}), ElementsAre(102, 110, 118, 126));
  EXPECT_THAT(load_dwords(swizzled, {.index = 3}), ElementsAre(0, 0, 0, 0));
}

TEST_P(Buffers, OnlyRdnaChecksTheOffsetWithinARecord) {
  const Dwords4 loaded = load_dwords({64, 16, kIndexAndOffset}, {.vgpr_offset = 8, .index = 1});
  EXPECT_EQ(loaded, (is_rdna() ? Dwords4{106, 107, 0, 0} : Dwords4{106, 107, 108, 109}));
}

TEST_P(Buffers, PrivateMemoryIsNotCheckedAndItsOffsetWraps) {
  const Descriptor scratch{.record_count = 1,
                           .check = kNotEmpty,
                           .is_swizzled = true,
                           .adds_lane_id = true,
                           .has_format = is_rdna()};
  EXPECT_THAT(load_dwords(scratch, {0xfffffffc, 8}), ElementsAre(108, 116, 124, 132));
}

INSTANTIATE_TEST_SUITE_P(, Buffers,
                         testing::Values("gfx803", "gfx906", "gfx90a", "gfx942", "gfx1030",
                                         "gfx1100", "gfx1200"),
                         [](const auto& parameter) { return parameter.param; });

using D16Loads = WithAssembler;

TEST_F(D16Loads, ZeroTheOtherHalfOnlyWithSramEcc) {
  for (const bool sram_ecc : {false, true}) {
    RawGpu gpu("gfx90a", sram_ecc);
    const Register initial = make_register([](uint32_t) { return 0x111122ff; });
    const std::vector<Register> after = run_with_registers(gpu,
                                                           R"(v_mov_b32 v2, 0
           global_load_short_d16_hi v16, v2, s[4:5]
           global_load_sbyte_d16 v17, v2, s[4:5]
           ds_write_b32 v2, v18
           ds_read_u16_d16 v18, v2 offset:2)",
                                                           {initial, initial, initial});
    EXPECT_EQ(after[0][0], sram_ecc ? 0x22ff0000 : 0x22ff22ff);
    EXPECT_EQ(after[1][0], sram_ecc ? 0x0000ffff : 0x1111ffff);
    EXPECT_EQ(after[2][0], sram_ecc ? 0x00001111 : 0x11111111);
  }
}

}  // namespace
}  // namespace kfdsim::test
