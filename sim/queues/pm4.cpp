// PM4 command fetch and control flow. The other commands are in pm4_commands.cpp.
#include "sim/queues/pm4.h"

#include <bit>

namespace kfdsim::sim {
namespace {

constexpr uint32_t kNop = 0x10;
constexpr uint32_t kMaxBufferDepth = 2;

// A raw compute queue. Its pointers count dwords, and the read pointer wraps with the ring.
class Pm4Processor : public Processor {
 public:
  explicit Pm4Processor(QueueContext& queue) : queue_(queue), interpreter_(queue) {
    queue.write_doorbell(0);
  }

  bool run_step() override {
    ring_.update_from_ring(queue_, queue_.read_doorbell());
    if (!interpreter_.run_step(ring_)) return false;
    if (interpreter_.is_idle()) {
      queue_.memory.store_word<uint32_t>(queue_.read_pointer_address,
                                         ring_.position & ring_.index_mask);
    }
    return true;
  }

  bool is_waiting_for_doorbell() const override { return interpreter_.is_idle(); }

 private:
  QueueContext& queue_;
  Pm4Interpreter interpreter_;
  Stream ring_;
};

}  // namespace

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): ordered for its table
struct Pm4Interpreter::Command {
  uint32_t opcode;
  const char* name;
  uint32_t min_dwords;
  PacketStatus (Pm4Interpreter::*run)();
};

const Pm4Interpreter::Command& Pm4Interpreter::find_command(uint32_t opcode) const {
  using Self = Pm4Interpreter;
  static constexpr Command kCommands[] = {
      {kNop, "PM4 NOP", 1, &Self::run_nop},
      {0x15, "PM4 DISPATCH_DIRECT", 5, &Self::run_dispatch_direct},
      {0x16, "PM4 DISPATCH_INDIRECT", 4, &Self::run_dispatch_indirect},
      {0x1e, "PM4 ATOMIC_MEM", 9, &Self::run_atomic_mem},
      {0x22, "PM4 COND_EXEC", 5, &Self::run_cond_exec},
      {0x23, "PM4 PRED_EXEC", 2, &Self::run_pred_exec},
      {0x37, "PM4 WRITE_DATA", 5, &Self::run_write_data},
      {0x3c, "PM4 WAIT_REG_MEM", 7, &Self::run_wait_reg_mem},
      {0x3f, "PM4 INDIRECT_BUFFER", 4, &Self::run_indirect_buffer},
      {0x40, "PM4 COPY_DATA", 6, &Self::run_copy_data},
      {0x46, "PM4 EVENT_WRITE", 2, &Self::run_event_write},
      {0x49, "PM4 RELEASE_MEM", 7, &Self::run_release_mem},
      {0x50, "PM4 DMA_DATA", 7, &Self::run_dma_data},
      {0x58, "PM4 ACQUIRE_MEM", 7, &Self::run_acquire_mem},
      {0x68, "PM4 SET_CONFIG_REG", 3, &Self::run_set_config_reg},
      {0x76, "PM4 SET_SH_REG", 3, &Self::run_set_sh_reg},
      {0x79, "PM4 SET_UCONFIG_REG", 3, &Self::run_set_uconfig_reg},
      {0x93, "PM4 WAIT_REG_MEM64", 9, &Self::run_wait_reg_mem64},
  };
  const Command* found = std::ranges::find(kCommands, opcode, &Command::opcode);
  if (found == std::end(kCommands))
    throw_packet_error("opcode {:#x} is unknown or not simulated", opcode);
  return *found;
}

void Pm4Interpreter::check_dword_count(uint32_t count) const {
  if (packet_.dwords.size() < count)
    throw_packet_error("the packet has {} dwords; expected at least {}", packet_.dwords.size(),
                       count);
}

bool Pm4Interpreter::fetch_command(Stream& stream, bool may_grow) {
  queue_.begin_packet("PM4 packet");
  const uint32_t header = stream.peek_dword(memory_);
  const uint32_t type = extract_bits(header, 30, 2);
  const bool is_filler = type == 2;
  if (!is_filler && type != 3) throw_packet_error("header {:#010x} is not of type 3", header);
  const Command& command = find_command(is_filler ? kNop : extract_bits(header, 8, 8));
  queue_.begin_packet(command.name);
  const uint32_t count = extract_bits(header, 16, 14);
  const bool header_only = is_filler || (command.opcode == kNop && count == 0x3fff);
  const uint32_t dwords = header_only ? 1 : count + 2;
  if (dwords > stream.get_available_dwords()) {
    if (may_grow && dwords - 1 <= stream.index_mask) return false;
    throw_packet_error("the packet has {} dwords, but only {} remain in its buffer", dwords,
                       stream.get_available_dwords());
  }
  stream.read_packet(memory_, dwords, packet_);
  check_dword_count(command.min_dwords);
  command_ = &command;
  return true;
}

bool Pm4Interpreter::run_step(Stream& ring) {
  if (command_ == nullptr) {
    Stream& stream = buffers_.empty() ? ring : buffers_.back();
    if (stream.get_available_dwords() == 0) return false;
    if (dwords_to_skip_ > 0) {
      const uint64_t skipped = std::min(dwords_to_skip_, stream.get_available_dwords());
      stream.position += skipped;
      dwords_to_skip_ -= skipped;
    } else if (!fetch_command(stream, buffers_.empty())) {
      return false;
    } else if (queue_.unmap_monitor.has_events()) {
      return true;
    }
  }
  if (command_ != nullptr) {
    const PacketStatus status = (this->*command_->run)();
    if (status != PacketStatus::done) return status == PacketStatus::partly_done;
    command_ = nullptr;
    predicated_dwords_ -= packet_.dwords.size();
  }
  while (!buffers_.empty() && buffers_.back().get_available_dwords() == 0) {
    if (dwords_to_skip_ > 0)
      throw_packet_error("the skip count exceeds the indirect buffer by {} dwords",
                         dwords_to_skip_);
    buffers_.pop_back();
  }
  return true;
}

void Pm4Interpreter::call_indirect_buffer(uint64_t address, uint32_t dwords) {
  if (buffers_.size() == kMaxBufferDepth)
    throw_packet_error("the indirect buffer nesting depth exceeds {}", kMaxBufferDepth);
  if (dwords > 0) buffers_.push_back({.address = address, .end = dwords});
}

PacketStatus Pm4Interpreter::run_nop() {
  queue_.trace_packet("dwords={}", packet_.dwords.size());
  return PacketStatus::done;
}

PacketStatus Pm4Interpreter::run_indirect_buffer() {
  const uint64_t address = packet_.get_qword(1) & ~uint64_t{3};
  const uint32_t dwords = extract_bits(packet_[3], 0, 20);
  const bool chain = extract_bits(packet_[3], 20, 1) != 0;
  queue_.trace_packet("address={:#x} dwords={} chain={:d}", address, dwords, chain);
  if (chain && !buffers_.empty()) buffers_.pop_back();
  call_indirect_buffer(address, dwords);
  return PacketStatus::done;
}

PacketStatus Pm4Interpreter::run_cond_exec() {
  const uint32_t dwords = extract_bits(packet_[4], 0, 14);
  queue_.trace_packet("address={:#x} dwords={}", packet_.get_qword(1), dwords);
  if (memory_.load_word<uint32_t>(packet_.get_qword(1)) == 0) dwords_to_skip_ = dwords;
  return PacketStatus::done;
}

// Predicates commands on the XCC. They run once if the mask selects any XCC of the node.
PacketStatus Pm4Interpreter::run_pred_exec() {
  const uint32_t xcc_mask = extract_bits(packet_[1], 24, 8);
  const uint32_t dwords = extract_bits(packet_[1], 0, 14);
  queue_.trace_packet("xcc_mask={:#x} dwords={}", xcc_mask, dwords);
  if (extract_bits(xcc_mask, 0, std::min(queue_.gpu.num_xcc, 8U)) == 0) {
    dwords_to_skip_ = dwords;
  } else {
    predicated_xcc_ = std::countr_zero(xcc_mask);
    predicated_dwords_ = dwords + packet_.dwords.size();
  }
  return PacketStatus::done;
}

std::unique_ptr<Processor> make_pm4_processor(QueueContext& queue) {
  return std::make_unique<Pm4Processor>(queue);
}

}  // namespace kfdsim::sim
