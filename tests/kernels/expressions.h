// Random C++ expressions that have one defined result, as a source for the GPU and the host alike.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kfdsim::test {

struct Expressions {
  static constexpr uint32_t kWorkgroups = 4, kWorkgroupSize = 64,
                            kItems = kWorkgroups * kWorkgroupSize;

  // It leaves out what that version of Clang lacks or gets wrong for the GPU.
  Expressions(uint32_t seed, uint32_t count, uint32_t clang);

  // Has `void evaluate_all(const uint64_t* inputs, uint64_t* results)`. On the GPU that is a kernel
  // of kWorkgroups by `count` workgroups. Expression e of item i goes to results[e * kItems + i].
  std::string source;
  std::vector<std::string> texts;
  std::vector<uint64_t> inputs;
};

}  // namespace kfdsim::test
