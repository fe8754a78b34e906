#include "sim/compute/wave/translation_cache.h"

#include <algorithm>
#include <cstring>
#include <format>

#include "sim/compute/wave/time_slice.h"

namespace kfdsim::sim {

bool TranslationCache::matches_memory(const TranslationBlock& block) const {
  const uint64_t bytes = block.end - block.address;
  const std::span<std::byte> host = memory_.translate_address(block.address, bytes, false);
  bool matches = false;
  catch_host_fault([&] {
    matches = host.size() == bytes && std::memcmp(host.data(), block.words.data(), bytes) == 0;
  });
  return matches;
}

const TranslationBlock& TranslationCache::handle_miss(uint64_t address, uint32_t mode,
                                                      uint64_t epoch) {
  const std::lock_guard lock(mutex_);
  TranslationBlock*& block = current_[{address, mode}];
  if (block == nullptr || (block->checked_epoch < epoch && !matches_memory(*block))) {
    // This happens when a kernel runs past its end, since zeros are valid instructions.
    if (byte_count_ > 3 * kMaxBytes)
      throw WaveError{WaveError::illegal_instruction,
                      std::format("the translated code of one dispatch exceeds the limit of {} MiB",
                                  3 * kMaxBytes >> 20)};
    block = blocks_.emplace_back(translate_(config, memory_, address, mode)).get();
    byte_count_ += sizeof(TranslationBlock) + sizeof(MicroOp) * block->ops.size() +
                   sizeof(VectorRegister) * block->constants.size();
  }
  block->checked_epoch.store(std::max(epoch, block->checked_epoch.load()),
                             std::memory_order_relaxed);
  recent_[address / 4 % recent_.size()].store(block, std::memory_order_release);
  return *block;
}

}  // namespace kfdsim::sim
