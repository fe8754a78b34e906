#include "sim/queues/operations.h"

#include "sim/memory/atomics.h"

namespace kfdsim::sim {
namespace {

// Bit 5 of an atomic opcode selects 64 bits, and bit 6 only drops the return value.
constexpr uint32_t kAtomicIsWide = 0x20;

template <typename Word>
AtomicResult run_sized_atomic(const GpuMemory& memory, uint32_t operation, uint64_t address,
                              Word operand, Word comparand) {
  const auto kind = static_cast<Atomic>(extract_bits(operation, 0, 5));
  if (!compute_atomic_result<Word>(kind, 0, 0, 0))
    throw_packet_error("atomic {:#x} is not simulated", operation);
  const Word previous = memory.access_atomically<Word>(address, true, [&](auto word) {
    Word old = word.load();
    while (
        !word.compare_exchange_weak(old, *compute_atomic_result(kind, old, operand, comparand))) {
    }
    return old;
  });
  return {previous, previous == comparand};
}

}  // namespace

uint64_t QueueContext::peek_doorbell() const {
  if (gpu.get_doorbell_bytes() == 4) return std::atomic_ref(*reinterpret_cast<uint32_t*>(doorbell));
  return std::atomic_ref(*reinterpret_cast<uint64_t*>(doorbell));
}

void QueueContext::write_doorbell(uint64_t value) {
  std::copy_n(reinterpret_cast<const std::byte*>(&value), gpu.get_doorbell_bytes(), doorbell);
  read_doorbell();
}

uint32_t Stream::peek_dword(const GpuMemory& memory, uint32_t offset) const {
  return memory.load_word<uint32_t>(address + 4 * ((position + offset) & index_mask));
}

void Stream::read_packet(const GpuMemory& memory, uint32_t dwords, Packet& packet) {
  packet.dwords.resize(dwords);
  const uint64_t first = position & index_mask;
  const uint64_t before_wrap = std::min<uint64_t>(dwords - 1, index_mask - first) + 1;
  memory.read_bytes(address + 4 * first, packet.dwords.data(), 4 * before_wrap);
  memory.read_bytes(address, packet.dwords.data() + before_wrap, 4 * (dwords - before_wrap));
  position += dwords;
}

void Stream::update_from_ring(const QueueContext& queue, uint64_t write_index) {
  address = queue.ring_address;
  index_mask = queue.ring_bytes / 4 - 1;
  const uint64_t pending = write_index - position;
  const bool exactly_full = pending == index_mask + 1;
  end = position + (exactly_full ? pending : pending & index_mask);
}

bool evaluate_comparison(uint32_t function, uint64_t value, uint64_t reference) {
  switch (function) {
    case 0: return true;
    case 1: return value < reference;
    case 2: return value <= reference;
    case 3: return value == reference;
    case 4: return value != reference;
    case 5: return value >= reference;
    case 6: return value > reference;
    default: throw_packet_error("invalid comparison function {}", function);
  }
}

AtomicResult run_atomic(const GpuMemory& memory, uint32_t operation, uint64_t address,
                        uint64_t operand, uint64_t comparand) {
  return (operation & kAtomicIsWide) != 0
             ? run_sized_atomic<uint64_t>(memory, operation, address, operand, comparand)
             : run_sized_atomic<uint32_t>(memory, operation, address, operand, comparand);
}

PacketStatus ChunkedTransfer::copy_next_chunk(const GpuMemory& memory, uint64_t destination,
                                              uint64_t source, uint64_t bytes) {
  return run_next_chunk(bytes, kBytesPerStep, [&](uint64_t first, uint64_t count) {
    memory.copy_bytes(destination + first, source + first, count);
  });
}

PacketStatus ChunkedTransfer::fill_next_chunk(const GpuMemory& memory, uint64_t destination,
                                              uint32_t pattern, uint64_t bytes) {
  return run_next_chunk(bytes, kBytesPerStep, [&](uint64_t first, uint64_t count) {
    memory.fill_pattern(destination + first, pattern, count);
  });
}

}  // namespace kfdsim::sim
