// Atomic additions that were their waves' last instruction. Only the end of the dispatch can be
// ordered after them, so a thread accumulates them and does one locked addition for each word.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

namespace kfdsim::sim {

class DeferredAtomicAdds {
 public:
  void add_to_word(uint32_t& word, uint32_t amount) {
    if (sums_.empty()) sums_.resize(kSlotCount);
    Sum& sum = sums_[reinterpret_cast<uintptr_t>(&word) / sizeof word % kSlotCount];
    if (sum.word != &word) {
      __builtin_prefetch(&word);
      flush_sum(std::exchange(sum, {&word}));
    }
    sum.amount += amount;
  }

  void flush_sums() {
    for (Sum& sum : sums_) flush_sum(std::exchange(sum, {}));
  }

 private:
  static constexpr size_t kSlotCount = 1024;

  struct Sum {
    uint32_t* word = nullptr;
    uint32_t amount = 0;
  };

  static void flush_sum(const Sum& sum) {
    if (sum.amount != 0) std::atomic_ref(*sum.word).fetch_add(sum.amount);
  }

  std::vector<Sum> sums_;
};

}  // namespace kfdsim::sim
