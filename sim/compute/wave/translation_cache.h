// The blocks that have been translated for one TranslationConfig on one GPU.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "sim/compute/wave/wave.h"
#include "sim/memory/gpu_memory.h"

namespace kfdsim::sim {

// A runtime may load new code at the address of old code. So each dispatch begins an epoch, in
// which a block is compared with memory before its first use.
class TranslationCache {
 public:
  using Translator = std::unique_ptr<TranslationBlock> (*)(const TranslationConfig&,
                                                           const GpuMemory&, uint64_t address,
                                                           uint32_t mode);

  TranslationCache(const TranslationConfig& translation_config, const GpuMemory& memory,
                   Translator translate)
      : config(translation_config), memory_(memory), translate_(translate) {}

  uint64_t begin_epoch() { return ++epoch_; }
  // If so, the next dispatch should get an empty cache.
  bool is_full() const { return byte_count_ > kMaxBytes; }

  const TranslationBlock& get_block(Wave& wave) {
    const TranslationBlock* block =
        recent_[wave.pc / 4 % recent_.size()].load(std::memory_order_acquire);
    if (block != nullptr && block->address == wave.pc && block->mode == wave.mode &&
        block->checked_epoch.load(std::memory_order_relaxed) >= wave.epoch) [[likely]] {
      return *block;
    }
    wave.block = nullptr;
    return handle_miss(wave.pc, wave.mode, wave.epoch);
  }

  const TranslationConfig config;

 private:
  static constexpr size_t kMaxBytes = size_t{48} << 20;

  [[gnu::noinline]] const TranslationBlock& handle_miss(uint64_t address, uint32_t mode,
                                                        uint64_t epoch);
  bool matches_memory(const TranslationBlock& block) const;

  const GpuMemory& memory_;
  const Translator translate_;
  uint64_t epoch_ = 0;
  std::atomic<size_t> byte_count_ = 0;
  std::array<std::atomic<const TranslationBlock*>, 8192> recent_{};
  std::mutex mutex_;
  std::map<std::pair<uint64_t, uint32_t>, TranslationBlock*> current_;
  // Stale ones too, since another thread may still be running one.
  std::vector<std::unique_ptr<TranslationBlock>> blocks_;
};

// Makes the block at the wave's program counter current, and returns its first operation.
[[gnu::always_inline]] inline const MicroOp& enter_block(Wave& wave) {
  const TranslationBlock& block = wave.cache->get_block(wave);
  wave.block = &block;
  wave.operand_bases[1] = reinterpret_cast<uintptr_t>(block.constants.data()) - kConstantBase;
  return block.ops.front();
}

// Makes `wave` its workgroup's running wave, and returns the operation at which it continues.
[[gnu::always_inline]] inline const MicroOp& resume_wave(Wave& wave, TimeSlice& slice,
                                                         int64_t budget) {
  wave.state = Wave::State::running;
  wave.slice = &slice;
  wave.budget = budget;
  wave.workgroup->running_wave = &wave;
  return enter_block(wave);
}

}  // namespace kfdsim::sim
