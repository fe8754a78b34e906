// Instructions and modifiers that random C++ does not reach.
#include <format>
#include <numeric>

#include "tests/kernels/registers.h"

namespace kfdsim::test {
namespace {

using testing::HasSubstr;
using Instructions = WithAssembler;

constexpr uint32_t kOld = 999;

struct LaneCase {
  const char *gfx, *instructions;
  // Of v17, which starts as kOld. v16 holds 100 plus the lane's number.
  uint32_t (*expected)(uint32_t lane);
  uint32_t lanes = 64;
};

TEST_F(Instructions, MoveValuesBetweenLanes) {
  using U = uint32_t;
  const LaneCase cases[] = {
      {"gfx900", "v_mov_b32_dpp v17, v16 quad_perm:[1,0,3,3]",
       [](U i) { return 100 + (i % 4 == 3 ? i : i ^ 1); }},
      {"gfx900", "v_mov_b32_dpp v17, v16 row_shl:3 bound_ctrl:1",
       [](U i) { return i % 16 < 13 ? 103 + i : 0; }},
      {"gfx900", "v_mov_b32_dpp v17, v16 row_ror:1 row_mask:5 bank_mask:3",
       [](U i) { return i % 32 < 8 ? 100 + (i % 16 == 0 ? i + 15 : i - 1) : kOld; }},
      {"gfx900", "v_mov_b32_dpp v17, v16 wave_shr:1", [](U i) { return i == 0 ? kOld : 99 + i; }},
      {"gfx900", "v_add_u32_dpp v17, v16, v17 row_bcast:31 row_mask:0xc",
       [](U i) { return i < 32 ? kOld : kOld + 131; }},
      {"gfx900", "s_mov_b64 exec, 0xd\n v_mov_b32_dpp v17, v16 row_shr:1",
       [](U i) { return i == 3 ? 102 : kOld; }},
      {"gfx90a", "v_mov_b32_dpp v17, v16 row_newbcast:5", [](U i) { return 105 + i / 16 * 16; }},
      {"gfx900", "v_lshlrev_b32 v2, 3, v0\n ds_permute_b32 v17, v2, v16",
       [](U i) { return i % 2 == 0 ? 132 + i / 2 : 0; }},
      {"gfx950", "v_permlane32_swap_b32 v17, v16", [](U i) { return i < 32 ? kOld : 68 + i; }},
      {"gfx1030", "v_mov_b32_dpp v17, v16 dpp8:[7,6,5,4,3,2,1,0]",
       [](U i) { return 100 + (i ^ 7); }, 32},
      {"gfx1030", "v_mov_b32_dpp v17, v16 row_xmask:9", [](U i) { return 100 + (i ^ 9); }, 32},
      {"gfx1100", "v_add3_u32_e64_dpp v17, v16, v17, v16 row_mirror",
       [](U i) { return kOld + 200 + i + (i ^ 15); }, 32},
      {"gfx1100", "s_mov_b32 s8, 0x11111111\n v_permlanex16_b32 v17, v16, s8, 0x22222222",
       [](U i) { return 100 + (~i & 16) + (i % 16 < 8 ? 1 : 2); }, 32},
      {"gfx1100", "v_permlane64_b32 v17, v16", [](U i) { return 100 + (i ^ 32); }},
      {"gfx1100", "v_mov_b32 v2, 4\n ds_bpermute_b32 v17, v2, v16",
       [](U i) { return 101 + (i & 32); }},
      {"gfx1200", "v_mov_b32 v2, 4\n ds_bpermute_b32 v17, v2, v16", [](U) { return 101U; }},
      {"gfx1200", "v_xor_b32 v2, 3, v0\n v_permlane16_var_b32 v17, v16, v2",
       [](U i) { return 100 + (i ^ 3); }, 32},
      {"gfx1100", "v_dual_mov_b32 v16, v17 :: v_dual_mov_b32 v17, v16", [](U i) { return 100 + i; },
       32},
      {"gfx1100", "v_mov_b16 v17.h, v16.l", [](U i) { return (100 + i) << 16 | kOld; }, 32},
      {"gfx1030", "v_swap_b32 v16, v17", [](U i) { return 100 + i; }, 32},
      // Halves of a sum that must not be merged: the second reads the first's result, or a scalar
      // that the first wrote, or is a branch's target.
      {"gfx900", "v_add_co_u32 v16, vcc, -1, v16\n v_addc_co_u32 v17, vcc, v16, v17, vcc",
       [](U i) { return kOld + 100 + i; }},
      {"gfx1030",
       "s_mov_b32 s8, 5\n v_add_co_u32 v16, s8, -1, v16\n v_add_co_ci_u32 v17, s8, s8, v17, s8",
       [](U) { return kOld; }, 32},
      {"gfx900",
       "s_mov_b64 vcc, 0\n s_cbranch_vccz 1\n v_add_co_u32 v16, vcc, -1, v16\n v_addc_co_u32 v17, "
       "vcc, 2, v17, vcc",
       [](U) { return kOld + 2; }},
      // The skipped instruction would have broadcast the scalar.
      {"gfx900",
       "s_mov_b32 s8, 5\n s_cbranch_execnz 1\n v_mov_b32 v17, s8\n v_add_u32 v17, s8, v17",
       [](U) { return kOld + 5; }},
      {"gfx900", "v_lshlrev_b32 v2, 4, v0\n global_load_dwordx4 v[17:20], v2, s[4:5] offset:1",
       [](U i) { return i < 16   ? (101 + 4 * i) << 24
                        : i < 32 ? kOld << 24 | kOld >> 8
                                 : 0; }},
      // Out of range, LDS and buffers read as zero.
      {"gfx900", "v_lshlrev_b32 v2, 5, v0\n ds_write_b32 v2, v16\n ds_read_b32 v17, v2",
       [](U i) { return i < 32 ? 100 + i : 0; }},
      {"gfx942",
       "s_mov_b64 s[8:9], s[4:5]\n s_mov_b32 s10, 40\n s_mov_b32 s11, 0x20000\n v_lshlrev_b32 v2, "
       "2, v0\n buffer_load_dword v17, v2, s[8:11], 0 offen offset:4",
       [](U i) { return i < 9 ? 101 + i : 0; }},
      {"gfx1200",
       "s_mov_b32 s8, s4\n s_or_b32 s9, s5, 0x80000\n s_mov_b32 s10, 5\n s_mov_b32 s11, "
       "0x10004000\n buffer_load_b32 v17, v0, s[8:11], null idxen",
       [](U i) { return i < 5 ? 100 + 2 * i : 0; }, 32},
      {"gfx950",
       "s_mov_b32 m0, 64\n v_lshlrev_b32 v2, 2, v0\n global_load_lds_dword v2, s[4:5]\n "
       "ds_read_b32 v17, v2 offset:64",
       [](U i) { return 100 + i; }},
      {"gfx950", "v_bitop3_b32 v17, v16, v17, v0 bitop3:0xca",
       [](U i) { return ((100 + i) & kOld) | (~(100 + i) & i); }},
  };
  for (const auto& [gfx, instructions, expected, lanes] : cases) {
    RawGpu gpu(gfx);
    const Register actual = run_with_registers(
        gpu, instructions,
        {make_register([](U i) { return 100 + i; }), make_register([](U) { return kOld; })},
        lanes)[1];
    EXPECT_EQ(actual, make_register([&, expected = expected, lanes = lanes](U i) {
                return i < lanes ? expected(i) : kOld;
              }))
        << gfx << ": " << instructions;
  }
}

struct ValueCase {
  const char *gfx, *instructions;
  uint32_t v16, v17, expected_v16;
};

TEST_F(Instructions, ModifiersAndModesChangeResults) {
  const ValueCase cases[] = {
      // Before gfx12, omod applies only with IEEE mode and denormal results off. It turns -0 into
      // 0.
      {"gfx900", "v_add_f32_e64 v16, -|v16|, v17 mul:2", 0xc0000000, 0x40a00000, 0x40400000},
      {"gfx1100", "s_denorm_mode 0\n v_add_f32_e64 v16, v16, v17 mul:2", 0x40400000, 0, 0x40400000},
      {"gfx900", "s_setreg_imm32_b32 hwreg(HW_REG_MODE), 0\n v_add_f32_e64 v16, -|v16|, v17 mul:2",
       0xc0000000, 0x40a00000, 0x40c00000},
      {"gfx1200", "v_add_f32_e64 v16, v16, v17 div:2", 0x40400000, 0, 0x3fc00000},
      {"gfx1200", "v_mul_f32_e64 v16, v16, v17 mul:4", 0x80000000, 0x3f800000, 0},
      {"gfx1100", "v_swap_b32 v16, v16", 7, 0, 7},
      {"gfx1100", "v_swap_b16 v16.h, v16.l", 0x00010002, 0, 0x00020001},
      {"gfx1030", "s_mov_b64 vcc, -1\n v_add_co_ci_u32_e64 v16, vcc, v16, v17, vcc clamp",
       0xffffffff, 0, 0xffffffff},
      {"gfx1030", "s_mov_b64 vcc, -1\n v_sub_co_ci_u32_e64 v16, vcc, v16, v17, vcc clamp", 5, 5, 0},
      {"gfx900", "v_mul_u32_u24_e64 v16, v16, v17 clamp", 0x800000, 0x800000, 0xffffffff},
      {"gfx1100", "v_mullit_f32 v16, v16, v17, 1.0", 0x40000000, 0x40400000, 0x40c00000},
      {"gfx1100", "v_mullit_f32 v16, v16, v17, 0", 0x40000000, 0x40400000, 0xff7fffff},
      {"gfx900", "v_cvt_pkaccum_u8_f32 v16, v17, 2", 0x11223344, 0x40400000, 0x11033344},
      // The smallest FP16 denormal times 1, which only MI200 flushes.
      {"gfx906", "v_dot2_f32_f16 v16, v16, v17, 0", 1, 0x3c00, 0x33800000},
      {"gfx90a", "v_dot2_f32_f16 v16, v16, v17, 0", 1, 0x3c00, 0},
      {"gfx900", "v_add_f32_e64 v16, v16, v17 clamp", 0x7fc00000, 0, 0},
      {"gfx900",
       "v_add_u32_sdwa v16, sext(v17), v17 dst_sel:BYTE_2 dst_unused:UNUSED_SEXT src0_sel:BYTE_1 "
       "src1_sel:WORD_1",
       0, 0x0002f000, 0xfff20000},
      {"gfx900",
       "v_mul_f16_sdwa v16, v17, -v17 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1 "
       "src1_sel:WORD_0",
       0x1234, 0x40004200, 0xc6001234},
      {"gfx900", "v_add_f16 v16, v17, v17", 0xffffffff, 0x3c00, 0x4000},
      {"gfx1030", "v_add_f16 v16, v17, v17", 0xffffffff, 0x3c00, 0xffff4000},
      // 1025/1024 squared is 1026/1024 and a little, which a second rounding would lose.
      {"gfx906", "v_fma_f16 v16, v17, v17, v16", 0x1000, 0x3c01, 0x3c03},
      {"gfx906", "v_fma_mixhi_f16 v16, v17, v17, 1.0 op_sel:[1,0,0] op_sel_hi:[1,1,0]", 7,
       0x40004200, 0x47000007},
      {"gfx906", "v_dot2_f32_f16 v16, v17, v17, v16 neg_hi:[1,0,0]", 0x3f800000, 0x40004200,
       0x40c00000},
      {"gfx906", "v_dot4_i32_i8 v16, v17, v17, v16 clamp", 0x7ffffff0, 0x80ff0102, 0x7fffffff},
      {"gfx1100", "v_dot4_i32_iu8 v16, v17, v17, v16 neg_lo:[1,0,0]", 300, 0x000002ff, 49},
      {"gfx1100", ".long 0xd6162010, 0x04462110  // v_alignbit_b32 v16, v16, v16, v17.h", 0x123,
       0x00040008, 0x30000012},
      {"gfx900", "v_add_f32 v16, v16, v17", 1, 2, 3},
      {"gfx900", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0\n v_add_f32 v16, v16, v17", 1, 2,
       0},
      {"gfx1030",
       "s_round_mode 1\n v_add_f32 v16, v16, v17\n s_round_mode 0\n v_add_f32 v16, v16, v17",
       0x3f800000, 0x30000000, 0x3f800001},
      {"gfx1030", "s_round_mode 12\n v_cvt_f16_f32 v16, v17", 0, 0x7f000000, 0x7bff},
      {"gfx1150",
       "v_readfirstlane_b32 s8, v17\n s_fmaak_f32 s8, s8, s8, 0x3f800000\n s_cvt_f16_f32 s8, s8\n "
       "v_mov_b32 v16, s8",
       0, 0x40400000, 0x4900},
      // 240 is the largest FNUZ value and 448 the largest OCP one, and their biases differ by one.
      {"gfx942", "v_cvt_pk_fp8_f32 v16, v17, 1.0 op_sel:[0,0,1]", 5, 0x43700000, 0x407f0005},
      {"gfx950", "v_cvt_pk_fp8_f32 v16, v17, 1.0", 0, 0x43e00000, 0x387e},
      {"gfx942", "v_cvt_f32_bf8_sdwa v16, v17 src0_sel:BYTE_2", 0, 0x00c40000, 0xc0000000},
      {"gfx950", "v_cvt_pk_bf16_f32 v16, v16, v17", 0x3f808000, 0x3f818000, 0x3f823f80},
  };
  for (const ValueCase& each : cases) {
    RawGpu gpu(each.gfx);
    const auto all = [](uint32_t value) { return make_register([=](uint32_t) { return value; }); };
    EXPECT_EQ(run_with_registers(gpu, each.instructions, {all(each.v16), all(each.v17)})[0][63],
              each.expected_v16)
        << each.gfx << ": " << each.instructions;
  }
}

// The compiler knows these results without a GPU, and works them out where the operands are
// constant.
TEST_F(Instructions, BuiltinsGiveWhatLlvmFoldsThemTo) {
  constexpr const char* kCalls[] = {"fmed3f(f, g, 1.0F)",
                                    "cubeid(f, g, 2.0F)",
                                    "cubesc(f, g, 2.0F)",
                                    "cubetc(f, g, 2.0F)",
                                    "cubema(f, g, 2.0F)",
                                    "fractf(f)",
                                    "fract(d)",
                                    "frexp_mantf(f)",
                                    "frexp_expf(f)",
                                    "frexp_mant(d)",
                                    "frexp_exp(d)",
                                    "ldexpf(f, int(u) >> 23)",
                                    "cvt_pkrtz(f, g)",
                                    "classf(f, u)",
                                    "class(d, u)",
                                    "perm(u, ~u * 3, u & 0x0f0f0f0f)",
                                    "ubfe(u, u >> 3 & 31, u >> 9 & 31)",
                                    "sbfe(u, u >> 3 & 31, u >> 9 & 31)",
                                    "trig_preop(d * d, u % 3)",
                                    "cvt_off_f32_i4(u)",
                                    "rcp(d)",
                                    "alignbit(u, ~u * 3, u >> 4)"};
  constexpr const char* kFloats[] = {"0.5",     "-0.0",  "-7.25",  "1e-41",     "3e38",
                                     "65520.0", "-1e-9", "1.5e33", "123456.789"};
  std::string body;
  uint32_t count = 0;
  for (const char* call : kCalls) {
    for (size_t i = 0; i < std::size(kFloats); ++i, ++count) {
      body += std::format("CASE({}, {}, {}, {}U)\n", call, kFloats[i],
                          kFloats[(i + 2) % std::size(kFloats)], count * 0x9e3779b9);
    }
  }
  const std::string source = R"(
    template <class T> T opaque(T a) { asm volatile("" : "+v"(a)); return a; }
    template <class T> T same(T a) { return a; }
    template <class T> unsigned long bits(T a) { unsigned long b = 0; __builtin_memcpy(&b, &a, sizeof a); return b; }
    #define ONE(see, call, x, y, z) { float f = see(float(x)), g = see(float(y)); double d = see(x); unsigned u = see(z); *out++ = bits(__builtin_amdgcn_##call); }
    #define CASE(call, x, y, z) ONE(same, call, x, y, z) ONE(opaque, call, x, y, z)
    extern "C" __attribute__((amdgpu_kernel, visibility("protected"))) void run(unsigned long* out) {)" +
                             body + "}";
  RawGpu gpu("gfx942");
  const TempDir directory;
  auto* results = gpu.allocate_array<uint64_t>(2 * count);
  ASSERT_EQ(gpu.run_kernel(
                gpu.load_kernel(compile_for_gpu(directory, "clang-22", "gfx942", "-O2 -w", source)),
                {get_address(results)}, {.workgroup_size = 1}),
            "");
  for (uint32_t i = 0; i < count; ++i) {
    EXPECT_EQ(results[2 * i + 1], results[2 * i])
        << kCalls[i / std::size(kFloats)] << " of " << kFloats[i % std::size(kFloats)];
  }
}

TEST_F(Instructions, ScalarStoresAndAtomicsIgnoreExecAndCheckBufferRanges) {
  for (const char* gfx : {"gfx900", "gfx942"}) {
    RawGpu gpu(gfx);
    auto* memory = gpu.allocate_array(16);
    std::fill_n(memory, 16, 10);
    memory[11] = 7;
    EXPECT_EQ(gpu.run_kernel(gpu.assemble_kernel(R"(
        s_load_dwordx2 s[4:5], s[0:1], 0
        s_mov_b64 exec, 0
        s_mov_b32 s6, 44                                // a buffer of 11 dwords
        s_mov_b32 s7, 0x20000
        s_mov_b32 s8, 1
        s_mov_b32 s9, 2
        s_store_dwordx2 s[8:9], s[4:5], 0
        s_atomic_add s8, s[4:5], 8 glc                  // returns 10
        s_atomic_cmpswap s[8:9], s[4:5], 4              // finds 2, stores 10
        s_atomic_cmpswap s[8:9], s[4:5], 0              // finds 1
        s_mov_b64 s[10:11], -1
        s_atomic_add_x2 s[10:11], s[4:5], 16 glc
        s_atomic_smin s9, s[4:5], 24
        s_buffer_store_dwordx4 s[8:11], s[4:7], 32      // the last dword is dropped
        s_buffer_atomic_swap s8, s[4:7], 44 glc         // returns 0
        s_store_dword s8, s[4:5], 48)"),
                             {get_address(memory)}),
              "");
    EXPECT_THAT(std::span(memory, 13),
                testing::ElementsAre(1, 10, 11, 10, 9, 10, 2, 10, 10, 2, 10, 7, 0))
        << gfx;
  }
}

TEST_F(Instructions, AnUnimplementedFeatureStopsTheKernelByName) {
  const auto failure = [](const char* gfx, const char* instructions) {
    RawGpu gpu(gfx);
    return gpu.run_kernel(gpu.assemble_kernel(instructions), {});
  };
  EXPECT_THAT(
      failure("gfx1030",
              "s_nop 0\n image_get_lod v0, v0, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_1D"),
      HasSubstr(
          "image_get_lod at offset 0x4 of kernel test_kernel: the instruction is not simulated"));
  EXPECT_THAT(failure("gfx900", "ds_add_u32 v0, v0 gds"),
              HasSubstr("ds_add_u32 at offset 0x0 of kernel test_kernel: GDS is not simulated"));
  EXPECT_THAT(failure("gfx900", "s_setpc_b64 s[10:11]"), HasSubstr("the instruction fetch"));
  EXPECT_THAT(
      failure("gfx950", "v_mov_b64 v[2:3], 64\n global_atomic_add v[2:3], v0, off"),
      HasSubstr("global_atomic_add at offset 0x4 of kernel test_kernel: memory fault at 0x40"));
  // Unless it is never reached.
  EXPECT_EQ(failure("gfx900", "s_cbranch_execnz 2\n ds_add_u32 v0, v0 gds"), "");
}

TEST_F(Instructions, AModifierOrEncodingThatIsNotPermittedIsAnErrorByName) {
  struct Case {
    const char *gfx, *words, *message;
  };
  const Case cases[] = {
      {"gfx900", "0xd1340000, 0x20020100",
       "v_add_u32 at offset 0x0 of kernel test_kernel: modifier neg is not permitted on source 0"},
      {"gfx900", "0xd1130200, 0x00020100",
       "modifier abs is not permitted on source 1"},  // v_and_b32
      {"gfx900", "0xd1138000, 0x00020100", "modifier clamp is not permitted"},
      {"gfx900", "0xd1130000, 0x08020100", "modifier omod is not permitted"},
      {"gfx900", "0xd1010800, 0x00020100",
       "modifier op_sel is not permitted on source 0"},  // v_add_f32
      {"gfx900", "0xd1010000, 0x000200ff", "a literal is not permitted in this encoding on gfx900"},
      {"gfx900", "0x020000f9, 0x06070600", "an SDWA select or dst_unused has a reserved value"},
      {"gfx900", "0x7e0004fa, 0xff00e400", "modifier dpp is not permitted"},  // v_readfirstlane_b32
      {"gfx900", "0xd28000ff, 0x00020100",
       "2 registers from number 255 exceed the register file"},               // v_add_f64
      {"gfx900", "0xe0710000, 0x80000000", "modifier lds is not permitted"},  // buffer_store_dword
      {"gfx900", "0xe0500000, 0x80800000", "modifier tfe is not simulated"},  // buffer_load_dword
      {"gfx1030", "0x7e0002fa, 0xff014200", "dpp_ctrl 0x142 does not exist on gfx1030"},
      {"gfx1100", "0xca100101, 0x00000100", "encoding VOPD is not permitted in a 64-lane wave"},
      {"gfx1100", "0xcc444100, 0x1c020100",
       "modifier neg_hi is not permitted on source 0"},  // v_wmma_i32_16x16x16_iu8
      {"gfx1100", "0xcc40c000, 0x1c020100",
       "modifier clamp is not permitted"},  // v_wmma_f32_16x16x16_f16
      {"gfx90a", "0xd3c50100, 0x04020100",
       "cbsz:1 abid:0 is not permitted with a block count of 1"},
      {"gfx90a", "0xd3ee0000, 0x24020100",
       "modifier blgp is not permitted"},  // v_mfma_f64_16x16x4f64
  };
  for (const auto& [gfx, words, message] : cases) {
    RawGpu gpu(gfx);
    EXPECT_THAT(gpu.run_kernel(gpu.assemble_kernel(std::format(".long {}", words)), {}),
                HasSubstr(message))
        << words;
  }
}

TEST_F(Instructions, NewCodeAtAnOldAddressIsTranslatedAgain) {
  RawGpu gpu("gfx900");
  auto* out = gpu.allocate_array(1);
  aql::KernelDescriptor* kernel = gpu.assemble_kernel(
      "v_mov_b32 v1, 0x1234\n s_load_dwordx2 s[4:5], s[0:1], 0\n v_mov_b32 v0, 0\n "
      "global_store_dword v0, v1, s[4:5]");
  for (const uint32_t literal : {0x1234, 0x5678}) {
    reinterpret_cast<uint32_t*>(get_address(kernel) + kernel->code_offset)[1] = literal;
    ASSERT_EQ(gpu.run_kernel(kernel, {get_address(out)}), "");
    EXPECT_EQ(*out, literal);
  }
}

}  // namespace
}  // namespace kfdsim::test
