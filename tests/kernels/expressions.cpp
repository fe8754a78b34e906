#include "tests/kernels/expressions.h"

#include <bit>
#include <format>
#include <random>

#include "common/text.h"

namespace kfdsim::test {
namespace {

struct Function {
  const char* name;
  uint32_t arity;
  const char* types;  // i: integers; h, b, f, d: FP16, BF16, FP32, FP64
  bool is_modern = false;
};

constexpr Function kFunctions[] = {
    {"add_values", 2, "ihbfd"},
    {"subtract_values", 2, "ihbfd"},
    {"multiply_values", 2, "ihbfd"},
    {"negate_value", 1, "ihbfd"},
    {"select_min", 2, "ihbfd"},
    {"select_max", 2, "ihbfd"},
    {"compute_abs", 1, "ihfd"},
    {"select_median", 3, "ihfd"},
    {"multiply_add", 3, "ihbfd"},
    {"compute_packed", 3, "ihf"},
    {"call_noinline", 2, "ihfd"},
    {"run_loop", 3, "ihfd"},
    {"index_array", 3, "ihfd"},
    {"run_switch", 3, "ihfd"},
    {"and_bits", 2, "i"},
    {"or_bits", 2, "i"},
    {"xor_bits", 2, "i"},
    {"invert_bits", 1, "i"},
    {"blend_bits", 3, "i"},
    {"shift_left", 2, "i"},
    {"shift_right", 2, "i"},
    {"extract_field", 3, "i"},
    {"rotate_bits", 2, "i"},
    {"divide_integers", 2, "i"},
    {"compute_remainder", 2, "i"},
    {"multiply_high", 2, "i"},
    {"multiply_24bit", 2, "i"},
    {"count_ones", 1, "i"},
    {"count_leading_zeros", 1, "i"},
    {"count_trailing_zeros", 1, "i"},
    {"reverse_bits", 1, "i"},
    {"swap_bytes", 1, "i"},
    {"check_overflow", 2, "i"},
    {"add_saturating", 3, "i"},
    {"round_down", 1, "hfd"},
    {"round_up", 1, "hfd"},
    {"round_toward_zero", 1, "hfd"},
    {"round_to_nearest", 1, "hfd"},
    {"clear_sign", 1, "hfd"},
    {"compute_fma", 3, "fd"},
    {"compute_fmin", 2, "hfd"},
    {"compute_fmax", 2, "hfd"},
    {"divide_floats", 2, "fd"},
    {"classify_float", 2, "hfd"},
    {"compute_sqrt", 1, "fd", true},
    {"scale_exponent", 2, "fd", true},
};

struct NumberType {
  const char* name;
  char kind;
};
constexpr NumberType kTypes[] = {{"i8", 'i'},  {"u8", 'i'},  {"i16", 'i'}, {"u16", 'i'},
                                 {"i32", 'i'}, {"u32", 'i'}, {"u32", 'i'}, {"i64", 'i'},
                                 {"u64", 'i'}, {"f16", 'h'}, {"f32", 'f'}, {"f32", 'f'},
                                 {"f64", 'd'}, {"bf16", 'b'}};

class ExpressionGenerator {
 public:
  ExpressionGenerator(uint32_t seed, uint32_t clang) : random_(seed), modern_(clang > 15) {}

  // Some use only what a whole wave shares, and so end up on the scalar unit.
  std::string generate_result() {
    variables_ = draw_below(3) == 0 ? "xyz" : "abcabcxyz";
    return std::format("to_bits({})", generate_expression(draw_type(), 3));
  }

  // Any bits, small numbers, and floats of each width that are not far apart.
  uint64_t generate_input() {
    const uint64_t any = random_();
    const double moderate =
        std::ldexp(static_cast<int32_t>(any), -20 - static_cast<int>(draw_below(16)));
    switch (draw_below(6)) {
      case 0: return any >> draw_below(64);
      case 1: return draw_below(9) - uint64_t{4};
      case 2: return std::bit_cast<uint64_t>(moderate);
      case 3: return std::bit_cast<uint32_t>(static_cast<float>(moderate));
      case 4: return uint64_t{1} << draw_below(64);
      default: return any;
    }
  }

 private:
  uint32_t draw_below(size_t limit) { return random_() % limit; }
  const NumberType& draw_type() {
    return kTypes[draw_below(std::size(kTypes) - (modern_ ? 0 : 1))];
  }

  std::string generate_leaf(const NumberType& type) {
    constexpr const char* kConstants[] = {"0", "1",  "2",  "4",   "-1",      "-4",  "0.5",
                                          "8", "24", "63", "255", "1000.25", "-77", "30000"};
    if (draw_below(5) == 0)
      return std::format("convert<{}>({})", type.name,
                         kConstants[draw_below(std::size(kConstants))]);
    const char variable = variables_[draw_below(variables_.size())];
    return std::format("from_bits<{}>({} >> {})", type.name, variable,
                       draw_below(3) == 0 ? 8 * draw_below(5) : 0);
  }

  std::string generate_expression(const NumberType& type, uint32_t depth) {
    if (depth == 0 || draw_below(12) == 0) return generate_leaf(type);
    const uint32_t choice = draw_below(10);
    if (choice < 2)
      return std::format("convert<{}>({})", type.name, generate_expression(draw_type(), depth - 1));
    if (choice == 2) {
      constexpr const char* kComparisons[] = {"<", "<=", "==", "!=", ">", ">="};
      const NumberType& compared = draw_type();
      // Named one by one, since the order of arguments' evaluation is open.
      const std::string left = generate_expression(compared, depth - 1),
                        right = generate_leaf(compared);
      const std::string yes = generate_expression(type, depth - 1),
                        no = generate_expression(type, depth - 1);
      return std::format("({} {} {} ? {} : {})", left, kComparisons[draw_below(6)], right, yes, no);
    }
    const Function* function = nullptr;
    do {
      function = &kFunctions[draw_below(std::size(kFunctions))];
    } while (std::string_view(function->types).find(type.kind) == std::string_view::npos ||
             (function->is_modern && !modern_));
    std::vector<std::string> arguments(function->arity);
    for (std::string& argument : arguments) argument = generate_expression(type, depth - 1);
    return std::format("{}<{}>({})", function->name, type.name, format_list(arguments, ", "));
  }

  std::mt19937_64 random_;
  const bool modern_;
  std::string_view variables_;
};

}  // namespace

Expressions::Expressions(uint32_t seed, uint32_t count, uint32_t clang) {
  ExpressionGenerator generator(seed, clang);
  std::string cases;
  for (uint32_t i = 0; i < count; ++i)
    cases += std::format("    case {}: return {};\n", i,
                         texts.emplace_back(generator.generate_result()));
  while (inputs.size() < 3 * (kItems + kWorkgroups)) inputs.push_back(generator.generate_input());
  source = std::format(R"(#define KFDSIM_GPU_CLANG {5}
#include "{0}/tests/kernels/programs/expression_prelude.h"
__attribute__((always_inline)) inline u64 evaluate(u32 which, u64 a, u64 b, u64 c, u64 x, u64 y, u64 z) {{
  switch (which) {{
{1}  }}
  return 0;
}}
__attribute__((always_inline)) inline void evaluate_one(const u64* in, u64* out, u32 which, u32 group, u32 lane) {{
  const u64 *own = in + 3 * (group * {2} + lane), *shared = in + 3 * ({3} + group);
  out[which * {3} + group * {2} + lane] = evaluate(which, own[0], own[1], own[2], shared[0], shared[1], shared[2]);
}}
#ifdef __AMDGCN__
extern "C" __attribute__((amdgpu_kernel, visibility("protected"))) void evaluate_all(const u64* __restrict in, u64* __restrict out) {{
  evaluate_one(in, out, __builtin_amdgcn_workgroup_id_y(), __builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workitem_id_x());
}}
#else
extern "C" void evaluate_all(const u64* in, u64* out) {{
  for (u32 i = 0; i < {4} * {3}; ++i) evaluate_one(in, out, i / {3}, i % {3} / {2}, i % {2});
}}
#endif
)",
                       KFDSIM_SOURCE_DIR, cases, kWorkgroupSize, kItems, count, clang);
}

}  // namespace kfdsim::test
