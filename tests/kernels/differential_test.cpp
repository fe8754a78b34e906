// Random expressions give the same bits on a simulated GPU as on the host. KFDSIM_SEED selects
// other expressions than the default ones.
#include <dlfcn.h>

#include <cstring>
#include <format>

#include "tests/kernels/expressions.h"
#include "tests/kernels/hip_target.h"
#include "tests/kernels/raw_gpu.h"

namespace kfdsim::test {
namespace {

using Results = std::vector<uint64_t>;
constexpr uint32_t kExpressions = 100;
constexpr const char* kExact = "-std=c++17 -w -ffp-contract=off -fno-math-errno";

uint32_t get_seed(std::string_view name) {
  const char* chosen = std::getenv("KFDSIM_SEED");
  uint32_t seed = chosen != nullptr ? std::stoi(chosen) : 0;
  for (const char letter : name) seed = seed * 31 + letter;
  return seed;
}

Results evaluate_on_host(const TempDir& directory, const Expressions& expressions) {
  // The compiler's own library has the conversions of BF16.
  const ProcessResult result = run_shell(
      std::format("clang-22 {} -fexcess-precision=16 -rtlib=compiler-rt -shared -fPIC {} -o {} -lm",
                  kExact, directory.write("host.cpp", expressions.source), directory / "host.so"));
  EXPECT_EQ(result.status, 0) << result;
  const std::unique_ptr<void, int (*)(void*)> library(
      ::dlopen((directory / "host.so").c_str(), RTLD_NOW), ::dlclose);
  CHECK(library != nullptr);
  Results results(kExpressions * Expressions::kItems);
  reinterpret_cast<void (*)(const uint64_t*, uint64_t*)>(::dlsym(library.get(), "evaluate_all"))(
      expressions.inputs.data(), results.data());
  return results;
}

// `run` gets the code object's path.
void expect_agreement(
    uint32_t clang, const char* gfx, const char* options,
    const std::function<Results(const TempDir&, const Expressions&, const std::string&)>& run) {
  const TempDir directory;
  const std::string compiler = std::format("clang-{}", clang);
  const Expressions expressions(get_seed(std::format("{}{}{}", compiler, gfx, options)),
                                kExpressions, clang);
  const Results expected = evaluate_on_host(directory, expressions);
  for (const char* level : {"-O0", "-O2"}) {
    const std::string flags = std::format("{} {} {}", kExact, options, level);
    const Results actual =
        run(directory, expressions,
            compile_for_gpu(directory, compiler, gfx, flags, expressions.source));
    ASSERT_FALSE(testing::Test::HasFailure());
    for (size_t i = 0; i < actual.size(); ++i) {
      if (actual[i] == expected[i]) continue;
      const uint64_t* own = &expressions.inputs[3 * (i % Expressions::kItems)];
      const uint64_t* shared =
          &expressions.inputs[3 * (Expressions::kItems +
                                   i % Expressions::kItems / Expressions::kWorkgroupSize)];
      ADD_FAILURE() << std::format(
          "at {}, {} is {:#x}, not {:#x}, where a={:#x}, b={:#x}, c={:#x}, x={:#x}, y={:#x}, "
          "z={:#x}",
          level, expressions.texts[i / Expressions::kItems], actual[i], expected[i], own[0], own[1],
          own[2], shared[0], shared[1], shared[2]);
      i |= Expressions::kItems - 1;
    }
  }
}

using DifferentialOnHip = testing::TestWithParam<HipTarget>;

TEST_P(DifferentialOnHip, AgreesWithTheHost) {
  const HipTarget& target = GetParam();
  KFDSIM_REQUIRE(target.find_built_program("hip_suite"));
  KFDSIM_REQUIRE(find_program("clang-22"));
  expect_agreement(
      target.rocm6 ? 19 : 15, target.gfx, "",
      [&](const TempDir& directory, const Expressions& expressions, const std::string&) {
        directory.write("inputs", {reinterpret_cast<const char*>(expressions.inputs.data()),
                                   8 * expressions.inputs.size()});
        directory.write("results", std::string(8 * kExpressions * Expressions::kItems, '\0'));
        const ProcessResult result = target.run_suite("module", directory.path());
        EXPECT_EQ(result.status, 0) << result;
        const std::string bytes = read_file_or_empty(directory / "results");
        Results results(bytes.size() / 8);
        std::memcpy(results.data(), bytes.data(), bytes.size());
        return results;
      });
}

INSTANTIATE_TEST_SUITE_P(, DifferentialOnHip, testing::ValuesIn(kCurrentTargets),
                         testing::PrintToStringParamName());

struct RawCase {
  const char *name, *gfx, *options;
  uint32_t clang = 22;
};
std::ostream& operator<<(std::ostream& stream, const RawCase& each) { return stream << each.name; }
using DifferentialOnRawQueue = testing::TestWithParam<RawCase>;

TEST_P(DifferentialOnRawQueue, AgreesWithTheHost) {
  KFDSIM_REQUIRE(find_program("clang-22"));
  RawGpu gpu(GetParam().gfx);
  expect_agreement(
      GetParam().clang, GetParam().gfx, GetParam().options,
      [&](const TempDir&, const Expressions& expressions, const std::string& code) {
        auto* inputs = gpu.allocate_array<uint64_t>(expressions.inputs.size());
        auto* results = gpu.allocate_array<uint64_t>(kExpressions * Expressions::kItems);
        std::ranges::copy(expressions.inputs, inputs);
        EXPECT_EQ(gpu.run_kernel(gpu.load_kernel(code), {get_address(inputs), get_address(results)},
                                 {{Expressions::kWorkgroups, kExpressions, 1}}),
                  "");
        return Results(results, results + kExpressions * Expressions::kItems);
      });
}

constexpr RawCase kRawCases[] = {
    // Clang 22 drops the clamp of some saturating sums on gfx8.
    {"gfx803", "gfx803",
     "-mcode-object-version=4 -fdenormal-fp-math=ieee -Xclang -fdenormal-fp-math-f32=ieee", 19},
    {"gfx900", "gfx900", ""},
    {"gfx950", "gfx950", "-mllvm -amdgpu-kernarg-preload-count=2"},
    {"gfx1010_wave64", "gfx1010", "-mwavefrontsize64"},
    {"gfx1100_wave64", "gfx1100", "-mwavefrontsize64"},
    {"gfx1150", "gfx1150", ""},
    {"gfx1200_wave64", "gfx1200", "-mwavefrontsize64"},
};
INSTANTIATE_TEST_SUITE_P(, DifferentialOnRawQueue, testing::ValuesIn(kRawCases),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace kfdsim::test
