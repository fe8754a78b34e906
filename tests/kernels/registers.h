// Runs a few instructions on chosen register values.
#pragma once

#include <format>

#include "tests/kernels/raw_gpu.h"

namespace kfdsim::test {

using Register = std::array<uint32_t, 64>;

template <typename Make>
Register make_register(Make make) {
  Register values;
  for (uint32_t lane = 0; lane < values.size(); ++lane) values[lane] = make(lane);
  return values;
}

// The registers from v16 up, before and after. Lanes that the wave lacks keep their values.
inline std::vector<Register> run_with_registers(RawGpu& gpu, std::string_view instructions,
                                                std::vector<Register> registers,
                                                uint32_t lanes = 64) {
  const auto transfer = [&](std::format_string<size_t> pattern) {
    std::string text;
    for (size_t i = 0; i < registers.size(); ++i) {
      text +=
          std::format("s_movk_i32 s6, {}\n v_lshl_add_u32 v1, v0, 2, s6\n", i * sizeof(Register)) +
          std::format(pattern, 16 + i);
    }
    return text;
  };
  auto* memory = gpu.allocate_array<Register>(registers.size());
  std::ranges::copy(registers, memory);
  const std::string source =
      std::format("s_load_dwordx2 s[4:5], s[0:1], 0\n{}{}\ns_mov_b64 exec, -1\n{}",
                  transfer("global_load_dword v{}, v1, s[4:5]\n"), instructions,
                  transfer("global_store_dword v1, v{}, s[4:5]\n"));
  EXPECT_EQ(gpu.run_kernel(gpu.assemble_kernel(source, lanes), {get_address(memory)},
                           {.workgroup_size = lanes}),
            "");
  std::copy_n(memory, registers.size(), registers.begin());
  return registers;
}

class WithAssembler : public testing::Test {
  void SetUp() override { KFDSIM_REQUIRE(find_program("clang-22")); }
};

}  // namespace kfdsim::test
