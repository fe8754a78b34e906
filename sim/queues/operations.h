// The parts that PM4 and SDMA packets share: their streams, comparisons, atomics and long copies.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/queues/processor.h"
#include "sim/support/bits.h"

namespace kfdsim::sim {

struct Packet {
  std::vector<uint32_t> dwords;

  uint32_t operator[](size_t index) const { return dwords[index]; }
  // Returns the 64-bit value whose low half is at `index`.
  uint64_t get_qword(size_t index) const { return join_dwords(dwords[index], dwords[index + 1]); }
};

// Dwords in GPU memory, read in order: a ring or an indirect buffer.
struct Stream {
  uint64_t address = 0;
  uint64_t end = 0;
  uint64_t position = 0;
  uint64_t index_mask = ~uint64_t{0};

  uint64_t get_available_dwords() const { return end - position; }
  uint32_t peek_dword(const GpuMemory& memory, uint32_t offset = 0) const;
  void read_packet(const GpuMemory& memory, uint32_t dwords, Packet& packet);
  // Makes this the queue's ring, filled up to `write_index`, which may or may not have wrapped.
  void update_from_ring(const QueueContext& queue, uint64_t write_index);
};

// The comparison functions of WAIT_REG_MEM and POLL_REGMEM.
bool evaluate_comparison(uint32_t function, uint64_t value, uint64_t reference);

struct AtomicResult {
  uint64_t previous;
  bool matched;  // whether the previous value equalled the comparand
};
// `operation` is one of the L2 cache's atomic opcodes.
AtomicResult run_atomic(const GpuMemory& memory, uint32_t operation, uint64_t address,
                        uint64_t operand, uint64_t comparand);

// Splits a long packet into several steps, so that it does not block other queues.
class ChunkedTransfer {
 public:
  static constexpr uint64_t kBytesPerStep = uint64_t{1} << 20;

  // Calls `work(first, count)` for the next part of `total` units.
  template <typename Work>
  PacketStatus run_next_chunk(uint64_t total, uint64_t per_step, Work work) {
    const uint64_t count = std::min(per_step, total - done_);
    work(done_, count);
    done_ += count;
    if (done_ < total) return PacketStatus::partly_done;
    done_ = 0;
    return PacketStatus::done;
  }

  PacketStatus copy_next_chunk(const GpuMemory& memory, uint64_t destination, uint64_t source,
                               uint64_t bytes);
  PacketStatus fill_next_chunk(const GpuMemory& memory, uint64_t destination, uint32_t pattern,
                               uint64_t bytes);

 private:
  uint64_t done_ = 0;
};

}  // namespace kfdsim::sim
