// Matrix instructions against a plain triple loop, with elements where AMD's ISA guides put them.
#include <cmath>
#include <format>
#include <functional>
#include <random>

#include "tests/kernels/registers.h"

namespace kfdsim::test {
namespace {

using Matrices = WithAssembler;

struct Position {
  uint32_t lane, element;
};

// How a modifier changes an operand: its value, or the lane that is read in place of `lane`.
struct OperandChange {
  std::function<int(int value, uint32_t element)> change_value = [](int value, uint32_t) {
    return value;
  };
  std::function<uint32_t(uint32_t lane)> get_source_lane = std::identity();
};

struct Product {
  const char *gfx, *mnemonic;
  uint32_t size, depth, block_count;
  std::string_view factor_type, sum_type;
  uint32_t lane_count = 64;
  const char* modifiers = "";
  OperandChange a, b, c;

  bool is_mfma() const { return gfx[3] == '9'; }
  bool has_replicated_factors() const { return !is_mfma() && gfx[4] == '1'; }
  uint32_t count_factor_elements() const {
    return has_replicated_factors() ? depth : size * depth * block_count / lane_count;
  }

  Position locate_factor(uint32_t block, uint32_t index, uint32_t k) const {
    return {index + size * (block + block_count * (k / count_factor_elements())),
            k % count_factor_elements()};
  }

  Position locate_sum(uint32_t block, uint32_t i, uint32_t j) const {
    if (has_replicated_factors()) return {j + 16 * (i % (lane_count / 16)), i / (lane_count / 16)};
    if (!is_mfma())
      return lane_count == 32 ? Position{j + 16 * (i / 8), i % 8}
                              : Position{j + 16 * (i / 8) + 32 * (i / 4 % 2), i % 4};
    if (sum_type == "f64" && size == 4) return {16 * i + 4 * block + j, 0};
    const uint32_t height = sum_type == "f64" ? 1 : 4;
    const uint32_t blocks_per_element = (64 + size * size / height - 1) / (size * size / height);
    const uint32_t rows_per_element = 64 / blocks_per_element / size,
                   group_count = size / (height * rows_per_element);
    return {j + size * (i / height % rows_per_element +
                        rows_per_element * (block % blocks_per_element)),
            i % height + height * (i / (height * rows_per_element) +
                                   group_count * (block / blocks_per_element))};
  }
};

uint32_t get_type_width(std::string_view type) {
  return std::stoi(std::string(type.substr(type.find_first_of("0123456789"))));
}

// For an integer that the type holds exactly.
uint64_t encode_integer(std::string_view type, int value) {
  const uint32_t width = get_type_width(type);
  if (type.starts_with('i') || type.starts_with('u') || value == 0)
    return extract_bits(value, 0, std::min(width, 32U));
  const int exponent_bits = type == "f64" ? 11 : type == "f16" ? 5 : width == 8 ? 4 : 8;
  const int bias = (1 << (exponent_bits - 1)) - (type == "fnuz8" ? 0 : 1),
            exponent = std::ilogb(value);
  const int mantissa_bits = static_cast<int>(width) - 1 - exponent_bits;
  const auto significand =
      static_cast<uint64_t>(std::ldexp(std::abs(value), mantissa_bits - exponent));
  return uint64_t{value < 0} << (width - 1) |
         ((static_cast<uint64_t>(exponent + bias - 1) << mantissa_bits) + significand);
}

// The values of one operand, by lane and element.
using MatrixOperand = std::array<std::vector<int>, 64>;

void encode_operand(std::span<Register> registers, const MatrixOperand& operand,
                    std::string_view type, uint32_t width) {
  for (uint32_t lane = 0; lane < 64; ++lane) {
    for (uint32_t element = 0; element < operand[lane].size(); ++element) {
      const uint64_t code = encode_integer(type, operand[lane][element]);
      const uint32_t offset = element * width;
      registers[offset / 32][lane] |= code << offset % 32;
      if (width == 64) registers[offset / 32 + 1][lane] = code >> 32;
    }
  }
}

// Lanes from `period` on repeat the first ones.
MatrixOperand make_random_operand(std::minstd_rand& random, const Product& p,
                                  uint32_t element_count, uint32_t period, int lowest,
                                  int highest) {
  MatrixOperand operand;
  for (uint32_t lane = 0; lane < p.lane_count; ++lane) {
    for (uint32_t i = 0; i < element_count; ++i)
      operand[lane].push_back(lane < period
                                  ? lowest + static_cast<int>(random() % (highest - lowest + 1))
                                  : operand[lane % period][i]);
  }
  return operand;
}

MatrixOperand multiply_on_host(const Product& p, const MatrixOperand& a, const MatrixOperand& b,
                               MatrixOperand sums) {
  const auto read_element = [](const MatrixOperand& operand, const OperandChange& change,
                               Position position) {
    return change.change_value(operand[change.get_source_lane(position.lane)][position.element],
                               position.element);
  };
  for (uint32_t n = 0; n < p.block_count * p.size * p.size; ++n) {
    const uint32_t block = n / p.size / p.size, i = n / p.size % p.size, j = n % p.size;
    const Position position = p.locate_sum(block, i, j);
    int sum = read_element(sums, p.c, position);
    for (uint32_t k = 0; k < p.depth; ++k)
      sum += read_element(a, p.a, p.locate_factor(block, i, k)) *
             read_element(b, p.b, p.locate_factor(block, j, k));
    sums[position.lane][position.element] = sum;
  }
  return sums;
}

constexpr uint32_t kFirstA = 0, kFirstB = 8, kFirstC = 16;  // counted from v16

void expect_product(const Product& p) {
  // gfx11 gives a 16-bit sum a register of its own.
  const uint32_t factor_width = get_type_width(p.factor_type),
                 sum_width = p.has_replicated_factors() ? 32 : get_type_width(p.sum_type);
  const uint32_t sum_count = p.block_count * p.size * p.size / p.lane_count;
  const uint32_t factor_registers = p.count_factor_elements() * factor_width / 32,
                 sum_registers = sum_count * sum_width / 32;
  // Integer factors span their whole range, and floats stay small enough for exact sums.
  const int half_range = 1 << (std::min(factor_width, 8U) - 1);
  const auto [lowest, highest] = p.factor_type.starts_with('u') ? std::pair(0, 2 * half_range - 1)
                                 : p.factor_type.starts_with('i')
                                     ? std::pair(-half_range, half_range - 1)
                                     : std::pair(-3, 3);
  std::minstd_rand random(p.size + p.depth);
  const uint32_t period = p.has_replicated_factors() ? 16 : 64;
  const MatrixOperand a =
      make_random_operand(random, p, p.count_factor_elements(), period, lowest, highest);
  const MatrixOperand b =
      make_random_operand(random, p, p.count_factor_elements(), period, lowest, highest);
  const MatrixOperand c = make_random_operand(random, p, sum_count, 64, -9, 9);
  std::vector<Register> before(kFirstC + sum_registers), expected(sum_registers);
  encode_operand(std::span(before).subspan(kFirstA), a, p.factor_type, factor_width);
  encode_operand(std::span(before).subspan(kFirstB), b, p.factor_type, factor_width);
  encode_operand(std::span(before).subspan(kFirstC), c, p.sum_type, sum_width);
  encode_operand(expected, multiply_on_host(p, a, b, c), p.sum_type, sum_width);

  const auto format_range = [](char file, uint32_t first, uint32_t count) {
    return std::format("{}[{}:{}]", file, 16 + first, 15 + first + count);
  };
  // gfx908 keeps its sums in the accumulation registers only.
  const bool uses_agprs = std::string_view(p.gfx) == "gfx908";
  const std::string sums = format_range(uses_agprs ? 'a' : 'v', kFirstC, sum_registers);
  std::string text = std::format("{} {}, {}, {}, {} {}\n", p.mnemonic, sums,
                                 format_range('v', kFirstA, factor_registers),
                                 format_range('v', kFirstB, factor_registers), sums, p.modifiers);
  for (uint32_t i = 16 + kFirstC; uses_agprs && i < 16 + kFirstC + sum_registers; ++i)
    text =
        std::format("v_accvgpr_write_b32 a{0}, v{0}\n{1}v_accvgpr_read_b32 v{0}, a{0}\n", i, text);
  RawGpu gpu(p.gfx);
  const std::vector<Register> after = run_with_registers(gpu, text, before, p.lane_count);
  EXPECT_TRUE(std::equal(after.begin() + kFirstC, after.end(), expected.begin()))
      << p.gfx << ": " << p.mnemonic << ' ' << p.modifiers << " on " << p.lane_count << " lanes";
}

TEST_F(Matrices, MfmaMatchesTheHost) {
  const Product products[] = {
      {"gfx908", "v_mfma_f32_32x32x1f32", 32, 1, 2, "f32", "f32"},
      {"gfx908", "v_mfma_f32_16x16x2bf16", 16, 2, 4, "bf16", "f32"},
      {"gfx908", "v_mfma_f32_32x32x4bf16", 32, 4, 1, "bf16", "f32"},
      {"gfx90a", "v_mfma_f32_32x32x4bf16_1k", 32, 4, 2, "bf16", "f32"},
      {"gfx90a", "v_mfma_f32_4x4x4f16", 4, 4, 16, "f16", "f32"},
      {"gfx90a", "v_mfma_f32_16x16x4f32", 16, 4, 1, "f32", "f32"},
      {"gfx90a", "v_mfma_i32_16x16x4i8", 16, 4, 4, "i8", "i32"},
      {"gfx90a", "v_mfma_f64_16x16x4f64", 16, 4, 1, "f64", "f64"},
      {"gfx90a", "v_mfma_f64_4x4x4f64", 4, 4, 4, "f64", "f64"},
      {"gfx942", "v_mfma_f32_32x32x8_f16", 32, 8, 1, "f16", "f32"},
      {"gfx942", "v_mfma_f32_16x16x4_4b_bf16", 16, 4, 4, "bf16", "f32"},
      {"gfx942", "v_mfma_f32_16x16x8_xf32", 16, 8, 1, "f32", "f32"},
      {"gfx942", "v_mfma_f32_16x16x32_fp8_fp8", 16, 32, 1, "fnuz8", "f32"},
      {"gfx950", "v_mfma_f32_32x32x16_fp8_fp8", 32, 16, 1, "ocp8", "f32"},
      {"gfx950", "v_mfma_f32_16x16x32_bf16", 16, 32, 1, "bf16", "f32"},
      {"gfx950", "v_mfma_i32_16x16x64_i8", 16, 64, 1, "i8", "i32"},
  };
  for (const Product& product : products) expect_product(product);
}

constexpr auto kNegate = [](int value, uint32_t) { return -value; };

TEST_F(Matrices, MfmaModifiersBroadcastLanesOrNegate) {
  const auto read_from = [](std::function<uint32_t(uint32_t)> get_source_lane) {
    return OperandChange{.get_source_lane = std::move(get_source_lane)};
  };
  const auto expect_f32 = [](const std::string& modifiers, OperandChange a, OperandChange b) {
    expect_product({"gfx942", "v_mfma_f32_16x16x1_4b_f32", 16, 1, 4, "f32", "f32", 64,
                    modifiers.c_str(), std::move(a), std::move(b)});
  };
  expect_f32("cbsz:1 abid:1", read_from([](uint32_t lane) { return lane | 16; }), {});
  expect_f32("cbsz:2 abid:2", read_from([](uint32_t lane) { return lane % 16 + 32; }), {});
  expect_f32("blgp:1", {}, read_from([](uint32_t lane) { return lane % 32; }));
  expect_f32("blgp:2", {}, read_from([](uint32_t lane) { return lane % 32 + 32; }));
  expect_f32("blgp:3", {}, read_from([](uint32_t lane) { return (lane + 16) % 64; }));
  for (uint32_t group = 0; group < 4; ++group)
    expect_f32(std::format("blgp:{}", 4 + group), {},
               read_from([=](uint32_t lane) { return lane % 16 + 16 * group; }));
  expect_product({"gfx942",
                  "v_mfma_f64_16x16x4_f64",
                  16,
                  4,
                  1,
                  "f64",
                  "f64",
                  64,
                  "neg:[1,0,1]",
                  {kNegate},
                  {},
                  {kNegate}});
  expect_product({"gfx942",
                  "v_mfma_f64_4x4x4_4b_f64",
                  4,
                  4,
                  4,
                  "f64",
                  "f64",
                  64,
                  "cbsz:1 abid:1 neg:[0,1,0]",
                  {},
                  {kNegate}});
}

TEST_F(Matrices, WmmaMatchesTheHost) {
  constexpr const char* kSigned = "neg_lo:[1,1,0]";
  for (const char* gfx : {"gfx1100", "gfx1200"}) {
    for (const uint32_t lanes : {32, 64}) {
      expect_product({gfx, "v_wmma_f32_16x16x16_f16", 16, 16, 1, "f16", "f32", lanes});
      expect_product({gfx, "v_wmma_f16_16x16x16_f16", 16, 16, 1, "f16", "f16", lanes});
      expect_product({gfx, "v_wmma_bf16_16x16x16_bf16", 16, 16, 1, "bf16", "bf16", lanes});
      expect_product({gfx, "v_wmma_i32_16x16x16_iu8", 16, 16, 1, "i8", "i32", lanes, kSigned});
    }
    expect_product({gfx, "v_wmma_i32_16x16x16_iu8", 16, 16, 1, "u8", "i32", 32});
    expect_product({gfx, "v_wmma_i32_16x16x16_iu4", 16, 16, 1, "i4", "i32", 32, kSigned});
    expect_product({gfx, "v_wmma_i32_16x16x16_iu4", 16, 16, 1, "u4", "i32", 32});
  }
  expect_product({"gfx1200", "v_wmma_i32_16x16x32_iu4", 16, 32, 1, "i4", "i32", 64, kSigned});
  expect_product({"gfx1200", "v_wmma_f32_16x16x16_fp8_fp8", 16, 16, 1, "ocp8", "f32", 32});
}

TEST_F(Matrices, WmmaModifiersChangeSigns) {
  const OperandChange negate_low{
      [](int value, uint32_t element) { return element % 2 == 0 ? -value : value; }};
  const OperandChange negate_high{
      [](int value, uint32_t element) { return element % 2 == 1 ? -value : value; }};
  const OperandChange negate_absolute{[](int value, uint32_t) { return -std::abs(value); }};
  const OperandChange to_unsigned{[](int value, uint32_t) { return value & 0xff; }};
  for (const char* gfx : {"gfx1100", "gfx1200"}) {
    expect_product({gfx, "v_wmma_f32_16x16x16_bf16", 16, 16, 1, "bf16", "f32", 32,
                    "neg_lo:[1,0,1] neg_hi:[0,1,1]", negate_low, negate_high, negate_absolute});
    expect_product({gfx,
                    "v_wmma_f16_16x16x16_f16",
                    16,
                    16,
                    1,
                    "f16",
                    "f16",
                    32,
                    "neg_lo:[0,0,1]",
                    {},
                    {},
                    {kNegate}});
    expect_product({gfx, "v_wmma_i32_16x16x16_iu8", 16, 16, 1, "i8", "i32", 32, "neg_lo:[0,1,0]",
                    to_unsigned});
  }
  // As in rocBLAS's kernels: on integers, the third bit does nothing.
  expect_product(
      {"gfx1100", "v_wmma_i32_16x16x16_iu8", 16, 16, 1, "i8", "i32", 32, "neg_lo:[1,1,1]"});
}

// Every register of A, B and C holds one value in all lanes.
TEST_F(Matrices, ResultsRoundSaturateAndFlush) {
  struct Case {
    const char *gfx, *instruction;
    uint32_t a, b, c, expected;
  };
  constexpr const char* kHalfMfma = "v_mfma_f32_4x4x4f16 v[32:35], v[16:17], v[24:25], v[32:35]";
  constexpr const char* kFloatMfma = "v_mfma_f32_4x4x1f32 v[32:35], v16, v24, v[32:35]";
  const std::string flushing_float_mfma =
      std::format("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0\n{}", kFloatMfma);
  const Case cases[] = {
      // 16 * 127 * 127 is added to nearly the largest integer.
      {"gfx1100", "v_wmma_i32_16x16x16_iu8 v[32:35], v[16:19], v[24:27], v[32:35] clamp",
       0x7f7f7f7f, 0x7f7f7f7f, 0x7ffffff0, 0x7fffffff},
      {"gfx1100", "v_wmma_i32_16x16x16_iu8 v[32:35], v[16:19], v[24:27], v[32:35]", 0x7f7f7f7f,
       0x7f7f7f7f, 0x7ffffff0, 0x8003f000},
      // 8 * 0.125 is added to 2048 and to 2050, and each tie rounds to even. The other half stays.
      {"gfx1100", "v_wmma_f16_16x16x16_f16 v[32:35], v[16:23], v[24:31], v[32:35]", 0x3000, 0x3c00,
       0x12346800, 0x12346800},
      {"gfx1100", "v_wmma_f16_16x16x16_f16 v[32:35], v[16:23], v[24:31], v[32:35] op_sel:[0,0,1]",
       0x3000, 0x3c00, 0x68011234, 0x68021234},
      {"gfx1100", "v_wmma_f32_16x16x16_f16 v[32:35], v[16:23], v[24:31], 2.0", 0x3000, 0x3c00, 0,
       0x40400000},
      // Twice the smallest FP16 denormal, which only MI200 flushes.
      {"gfx942", kHalfMfma, 1, 0x3c00, 0, 0x34000000},
      {"gfx90a", kHalfMfma, 1, 0x3c00, 0, 0},
      {"gfx90a", kHalfMfma, 0, 0, 1, 0},
      // FP32 factors follow MODE, and C does not.
      {"gfx942", kFloatMfma, 1, 0x40000000, 4, 6},
      {"gfx942", flushing_float_mfma.c_str(), 1, 0x40000000, 4, 4},
  };
  for (const Case& each : cases) {
    std::vector<Register> registers(kFirstC + 4);
    for (uint32_t i = 0; i < registers.size(); ++i)
      registers[i].fill(i < kFirstB ? each.a : i < kFirstC ? each.b : each.c);
    RawGpu gpu(each.gfx);
    EXPECT_EQ(run_with_registers(gpu, each.instruction, registers)[kFirstC + 3][63], each.expected)
        << each.gfx << ": " << each.instruction;
  }
}

}  // namespace
}  // namespace kfdsim::test
