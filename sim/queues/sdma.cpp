// The copy engines' packets, from gfx7 to gfx12.
#include "sim/compute/device.h"
#include "sim/counters/counter_log.h"
#include "sim/queues/operations.h"
#include "sim/support/clock.h"

namespace kfdsim::sim {
namespace {

constexpr uint32_t kSdmaNop = 0;
constexpr uint32_t kCopyLinear = 1;
constexpr uint32_t kWriteLinear = 2;
constexpr uint32_t kCopySwap = 0x0901;
// In the header of COPY_LINEAR: a second destination address follows the first.
constexpr uint32_t kBroadcastBit = 27;

// Field widths of the sub-window copy, which gfx12 rearranged.
struct WindowLayout {
  uint32_t xy_bits, z_bits, pitch_shift, slice_bits;
};
constexpr WindowLayout kWindowLayout{14, 11, 13, 28};
constexpr WindowLayout kWindowLayoutGfx12{16, 14, 16, 32};

// One side of a sub-window copy, in bytes.
struct Window {
  uint64_t origin, pitch, slice_pitch;

  uint64_t get_row_address(uint64_t y, uint64_t z) const {
    return origin + y * pitch + z * slice_pitch;
  }
};

// The pointers count bytes. From gfx9 on they have 64 bits and never wrap.
class SdmaProcessor : public Processor {
 public:
  explicit SdmaProcessor(QueueContext& queue)
      : queue_(queue), memory_(queue.memory), gfx_major_(queue.gpu.gfx_major) {
    queue.write_doorbell(0);
  }

  bool run_step() override {
    if (command_ == nullptr) {
      if (!fetch_command()) return false;
      if (queue_.unmap_monitor.has_events()) return true;
    }
    const uint64_t start_ns = read_clock_ns();
    const PacketStatus status = (this->*command_->run)();
    const uint64_t busy_ns = status == PacketStatus::blocked ? 0 : read_clock_ns() - start_ns;
    queue_.copy_ns += busy_ns;
    counts_[Count::busy_ns] += busy_ns;
    if (status != PacketStatus::done) return status == PacketStatus::partly_done;
    if (counts_[Count::sdma_bytes] != 0 && is_counter_log_enabled())
      log_counts(get_settings().counters_file, queue_.gpu.gpu_id, queue_.id, command_->name,
                 counts_);
    counts_[Count::sdma_bytes] = counts_[Count::busy_ns] = 0;
    command_ = nullptr;
    if (gfx_major_ >= 9) {
      memory_.store_word(queue_.read_pointer_address, 4 * ring_.position);
    } else {
      memory_.store_word<uint32_t>(queue_.read_pointer_address,
                                   4 * (ring_.position & ring_.index_mask));
    }
    return true;
  }

  bool is_waiting_for_doorbell() const override { return command_ == nullptr; }

 private:
  struct Command {
    uint32_t opcode;  // with the sub-opcode in its second byte
    const char* name;
    uint32_t dwords;  // without what get_extra_dwords() adds
    PacketStatus (SdmaProcessor::*run)();
    uint32_t first_gfx_major = 0;
  };

  const Command& find_command(uint32_t header) const {
    using Self = SdmaProcessor;
    static constexpr Command kCommands[] = {
        {kSdmaNop, "SDMA NOP", 1, &Self::run_nop},
        {kCopyLinear, "SDMA COPY_LINEAR", 7, &Self::copy_linear},
        {kCopySwap, "SDMA COPY_SWAP", 7, &Self::swap_linear},
        {0x0401, "SDMA COPY_SUB_WINDOW", 13, &Self::copy_sub_window},
        {kWriteLinear, "SDMA WRITE_LINEAR", 4, &Self::write_linear},
        {0x0005, "SDMA FENCE", 4, &Self::run_fence},
        {0x0006, "SDMA TRAP", 2, &Self::run_trap},
        {0x0008, "SDMA POLL_REGMEM", 6, &Self::run_poll},
        {0x000a, "SDMA ATOMIC", 8, &Self::run_atomic_packet},
        {0x000b, "SDMA CONSTANT_FILL", 5, &Self::run_fill},
        {0x000d, "SDMA TIMESTAMP_SET", 3, &Self::set_timestamp},
        {0x010d, "SDMA TIMESTAMP_GET", 3, &Self::get_timestamp},
        {0x020d, "SDMA TIMESTAMP_GET_GLOBAL", 3, &Self::get_timestamp},
        {0x0011, "SDMA GCR_REQ", 5, &Self::control_caches, 10},
        {0x0111, "SDMA GCR_USER", 5, &Self::control_caches, 10},
    };
    const Command* found =
        std::ranges::find(kCommands, extract_bits(header, 0, 16), &Command::opcode);
    if (found == std::end(kCommands) || gfx_major_ < found->first_gfx_major ||
        (found->opcode == kCopySwap && !queue_.gpu.has_sdma_swap)) {
      throw_packet_error("opcode {}, sub-opcode {} is unknown or not simulated",
                         extract_bits(header, 0, 8), extract_bits(header, 8, 8));
    }
    return *found;
  }

  // From gfx9 on, a count field holds one less than the count.
  uint32_t decode_count(uint32_t word, uint32_t width) const {
    return extract_bits(word, 0, width) + (gfx_major_ >= 9 ? 1 : 0);
  }

  uint32_t get_extra_dwords(uint32_t opcode, uint32_t header) const {
    if (opcode == kSdmaNop) return extract_bits(header, 16, 14);
    if (opcode == kWriteLinear) return decode_count(ring_.peek_dword(memory_, 3), 20);
    if (opcode == kCopyLinear && test_bit(header, kBroadcastBit)) return 2;
    const bool has_compression_dword = gfx_major_ >= 12 && extract_bits(header, 19, 1) != 0;
    return opcode == kCopyLinear && has_compression_dword ? 1 : 0;
  }

  bool fetch_command() {
    ring_.update_from_ring(queue_, queue_.read_doorbell() / 4);
    if (ring_.get_available_dwords() == 0) return false;
    queue_.begin_packet("SDMA packet");
    const uint32_t header = ring_.peek_dword(memory_);
    const Command& command = find_command(header);
    queue_.begin_packet(command.name);
    if (ring_.get_available_dwords() < command.dwords) return false;
    const uint32_t dwords = command.dwords + get_extra_dwords(command.opcode, header);
    if (dwords - 1 > ring_.index_mask)
      throw_packet_error("the packet has {} dwords, but the ring holds {}", dwords,
                         ring_.index_mask + 1);
    if (ring_.get_available_dwords() < dwords) return false;
    ring_.read_packet(memory_, dwords, packet_);
    command_ = &command;
    failed_polls_ = 0;
    return true;
  }

  // Runtimes pad with thousands of these, so they are left out of the trace.
  PacketStatus run_nop() { return PacketStatus::done; }

  void reject_byte_swapping(uint32_t word) const {
    if (gfx_major_ < 12 && (extract_bits(word, 16, 2) != 0 || extract_bits(word, 24, 2) != 0)) {
      throw_packet_error("byte swapping is not simulated");
    }
  }

  PacketStatus copy_broadcast() {
    const uint32_t bytes = decode_count(packet_[1], queue_.gpu.sdma_count_bits);
    const uint64_t source = packet_.get_qword(3), first = packet_.get_qword(5),
                   second = packet_.get_qword(7);
    queue_.trace_packet("source={:#x} destination={:#x},{:#x} bytes={}", source, first, second,
                        bytes);
    reject_byte_swapping(packet_[2] | extract_bits(packet_[2], 8, 2) << 16);
    if ((first ^ second) % 32 != 0) {
      throw_packet_error("broadcast destinations {:#x} and {:#x} differ in address bits 4:0", first,
                         second);
    }
    counts_[Count::sdma_bytes] = uint64_t{2} * bytes;
    return transfer_.run_next_chunk(bytes, ChunkedTransfer::kBytesPerStep,
                                    [&](uint64_t offset, uint64_t length) {
                                      memory_.copy_bytes(first + offset, source + offset, length);
                                      memory_.copy_bytes(second + offset, source + offset, length);
                                    });
  }

  // Exchanges two ranges. The packet has no field for bits 5:0 of either address.
  PacketStatus swap_linear() {
    constexpr uint64_t kAddressMask = ~uint64_t{63};
    const uint32_t bytes = decode_count(packet_[1], 30);
    const uint64_t first = packet_.get_qword(3) & kAddressMask,
                   second = packet_.get_qword(5) & kAddressMask;
    queue_.trace_packet("addresses={:#x},{:#x} bytes={}", first, second, bytes);
    reject_byte_swapping(packet_[2]);
    counts_[Count::sdma_bytes] = uint64_t{2} * bytes;
    std::byte saved[16 * kPageBytes];
    return transfer_.run_next_chunk(bytes, sizeof saved, [&](uint64_t offset, uint64_t length) {
      memory_.read_bytes(first + offset, saved, length);
      memory_.copy_bytes(first + offset, second + offset, length);
      memory_.write_bytes(second + offset, saved, length);
    });
  }

  PacketStatus copy_linear() {
    if (test_bit(packet_[0], kBroadcastBit)) return copy_broadcast();
    const uint32_t bytes = decode_count(packet_[1], queue_.gpu.sdma_count_bits);
    queue_.trace_packet("source={:#x} destination={:#x} bytes={}", packet_.get_qword(3),
                        packet_.get_qword(5), bytes);

    reject_byte_swapping(packet_[2]);
    counts_[Count::sdma_bytes] = bytes;
    return transfer_.copy_next_chunk(memory_, packet_.get_qword(5), packet_.get_qword(3), bytes);
  }

  Window decode_window(const WindowLayout& layout, size_t first_dword,
                       uint64_t element_bytes) const {
    const uint32_t xy = packet_[first_dword + 2];
    const uint32_t z_and_pitch = packet_[first_dword + 3];
    Window side{.origin = packet_.get_qword(first_dword) +
                          extract_bits(xy, 0, layout.xy_bits) * element_bytes,
                .pitch = ((z_and_pitch >> layout.pitch_shift) + 1) * element_bytes,
                .slice_pitch =
                    (uint64_t{extract_bits(packet_[first_dword + 4], 0, layout.slice_bits)} + 1) *
                    element_bytes};
    side.origin = side.get_row_address(extract_bits(xy, 16, layout.xy_bits),
                                       extract_bits(z_and_pitch, 0, layout.z_bits));
    return side;
  }

  PacketStatus copy_sub_window() {
    const WindowLayout& layout = gfx_major_ >= 12 ? kWindowLayoutGfx12 : kWindowLayout;
    const uint64_t element_bytes = 1U << extract_bits(packet_[0], 29, 3);
    if (element_bytes > 16) throw_packet_error("invalid element size of {} bytes", element_bytes);
    reject_byte_swapping(packet_[12]);
    const Window from = decode_window(layout, 1, element_bytes);
    const Window to = decode_window(layout, 6, element_bytes);
    const uint32_t bias = gfx_major_ >= 8 ? 1 : 0;
    const uint64_t row_bytes =
        (extract_bits(packet_[11], 0, layout.xy_bits) + bias) * element_bytes;
    const uint64_t height = extract_bits(packet_[11], 16, layout.xy_bits) + bias;
    const uint64_t depth = extract_bits(packet_[12], 0, layout.z_bits) + bias;
    queue_.trace_packet("source={:#x} destination={:#x} size={}x{}x{}", from.origin, to.origin,
                        row_bytes, height, depth);
    counts_[Count::sdma_bytes] = row_bytes * height * depth;
    constexpr uint64_t kRowOverheadBytes = 256;
    const uint64_t rows_per_step =
        ChunkedTransfer::kBytesPerStep / (row_bytes + kRowOverheadBytes) + 1;
    return transfer_.run_next_chunk(
        height * depth, rows_per_step, [&](uint64_t first, uint64_t rows) {
          for (uint64_t row = first; row < first + rows; ++row) {
            memory_.copy_bytes(to.get_row_address(row % height, row / height),
                               from.get_row_address(row % height, row / height), row_bytes);
          }
        });
  }

  PacketStatus write_linear() {
    const size_t dwords = packet_.dwords.size() - 4;
    queue_.trace_packet("address={:#x} dwords={}", packet_.get_qword(1), dwords);
    memory_.write_bytes(packet_.get_qword(1) & ~uint64_t{3}, packet_.dwords.data() + 4, 4 * dwords);
    return PacketStatus::done;
  }

  PacketStatus run_fill() {
    const uint32_t element_bytes = 1U << extract_bits(packet_[0], 30, 2);
    if (element_bytes > 4) throw_packet_error("invalid element size of {} bytes", element_bytes);
    const uint64_t bytes =
        align_up(decode_count(packet_[4], queue_.gpu.sdma_count_bits), element_bytes);
    uint32_t pattern = extract_bits(packet_[3], 0, 8 * element_bytes);
    for (uint32_t width = 8 * element_bytes; width < 32; width *= 2) pattern |= pattern << width;
    queue_.trace_packet("address={:#x} pattern={:#x} bytes={}", packet_.get_qword(1), pattern,
                        bytes);
    counts_[Count::sdma_bytes] = bytes;
    return transfer_.fill_next_chunk(memory_, packet_.get_qword(1), pattern, bytes);
  }

  PacketStatus run_fence() {
    queue_.trace_packet("address={:#x} value={:#x}", packet_.get_qword(1), packet_[3]);
    memory_.store_word(packet_.get_qword(1), packet_[3]);
    return PacketStatus::done;
  }

  PacketStatus run_trap() {
    const uint32_t event_id = extract_bits(packet_[1], 0, 28);
    queue_.trace_packet("event={}", event_id);
    queue_.device.interrupt(event_id);
    return PacketStatus::done;
  }

  PacketStatus run_poll() {
    constexpr uint32_t kRetryForever = 0xfff;
    const uint32_t function = extract_bits(packet_[0], 28, 3);
    const bool in_memory = extract_bits(packet_[0], 31, 1) != 0;
    queue_.trace_packet("{}={:#x} function={} reference={:#x} mask={:#x}",
                        in_memory ? "address" : "register", packet_.get_qword(1), function,
                        packet_[3], packet_[4]);
    if (!in_memory) {
      const bool flushes_hdp = function == 0 || extract_bits(packet_[0], 26, 1) != 0;
      if (!flushes_hdp) throw_packet_error("polling a register is not simulated");
      return PacketStatus::done;
    }
    const uint32_t retries = extract_bits(packet_[5], 16, 12);
    const bool met = evaluate_comparison(
        function, memory_.load_word<uint32_t>(packet_.get_qword(1)) & packet_[4], packet_[3]);
    const bool has_timed_out = retries != kRetryForever && failed_polls_++ >= retries;
    return met || has_timed_out ? PacketStatus::done : PacketStatus::blocked;
  }

  PacketStatus run_atomic_packet() {
    const uint32_t operation = extract_bits(packet_[0], 25, 7);
    const bool until_matched = extract_bits(packet_[0], 16, 1) != 0;
    queue_.trace_packet("operation={:#x} address={:#x} operand={:#x}", operation,
                        packet_.get_qword(1), packet_.get_qword(3));
    const AtomicResult result = run_atomic(memory_, operation, packet_.get_qword(1),
                                           packet_.get_qword(3), packet_.get_qword(5));
    return until_matched && !result.matched ? PacketStatus::blocked : PacketStatus::done;
  }

  PacketStatus set_timestamp() {
    queue_.trace_packet("ticks={}", packet_.get_qword(1));
    local_clock_offset_ = packet_.get_qword(1) - read_gpu_clock_ticks();
    return PacketStatus::done;
  }

  PacketStatus get_timestamp() {
    queue_.trace_packet("address={:#x}", packet_.get_qword(1));
    const bool local = extract_bits(packet_[0], 8, 8) == 1;
    memory_.store_word(packet_.get_qword(1),
                       read_gpu_clock_ticks() + (local ? local_clock_offset_ : 0));
    return PacketStatus::done;
  }

  // There are no caches to write back or invalidate.
  PacketStatus control_caches() {
    queue_.trace_packet("caches={:#x}", extract_bits(packet_[2], 16, 16));
    return PacketStatus::done;
  }

  QueueContext& queue_;
  const GpuMemory& memory_;
  const uint32_t gfx_major_;
  Stream ring_;
  Packet packet_;
  const Command* command_ = nullptr;  // while packet_ is unfinished
  ChunkedTransfer transfer_;
  Counts counts_{};  // of the current packet
  uint32_t failed_polls_ = 0;
  uint64_t local_clock_offset_ = 0;
};

}  // namespace

std::unique_ptr<Processor> make_sdma_processor(QueueContext& queue) {
  return std::make_unique<SdmaProcessor>(queue);
}

}  // namespace kfdsim::sim
