// The AQL packet processor. Packets complete in order and memory is coherent, so the barrier bit
// and both fences are always satisfied.
#include "sim/abi/aql.h"

#include <bit>
#include <format>

#include "sim/compute/device.h"
#include "sim/queues/aql_launch.h"
#include "sim/queues/pm4.h"
#include "sim/support/clock.h"

namespace kfdsim::sim {
namespace {

class AqlProcessor : public Processor {
 public:
  explicit AqlProcessor(QueueContext& queue)
      : queue_(queue), memory_(queue.memory), runtime_queue_(queue), pm4_(queue) {
    // The client's first doorbell value is 0, so the initial value must differ.
    queue.write_doorbell(~uint64_t{0});
  }

  bool run_step() override {
    if (run_ == nullptr) {
      if (!fetch_packet()) return false;
      if (queue_.unmap_monitor.has_events()) return true;
    }
    const PacketStatus status = (this->*run_)();
    if (status != PacketStatus::done) return status == PacketStatus::partly_done;
    run_ = nullptr;
    retire_packet();
    return true;
  }

  bool is_waiting_for_doorbell() const override { return run_ == nullptr && !has_pending_work_; }

  void connect_queue() override {
    try {
      runtime_queue_.publish_capabilities();
    } catch (const MemoryFault&) {  // NOLINT(bugprone-empty-catch): the first packet faults too
    }
  }

  bool signal_error(QueueError::Code code) override {
    // In this signal, packet errors start at bit 1, and bits 30 and 31 are wave exceptions.
    const uint32_t bit = code == QueueError::illegal_instruction ? 30
                         : code < QueueError::bad_dimensions     ? 31
                                                                 : code - 15;
    return set_inactive_signal(uint64_t{1} << bit);
  }

 private:
  using Handler = PacketStatus (AqlProcessor::*)();

  uint64_t get_slot_address() const {
    return queue_.ring_address + (read_index_ * sizeof(aql::Packet) & (queue_.ring_bytes - 1));
  }

  uint64_t load_write_index() const {
    return memory_.load_word<uint64_t>(queue_.write_pointer_address);
  }

  void poll_doorbell() {
    if (!queue_.has_doorbell_changed()) return;
    const uint64_t doorbell = queue_.read_doorbell();
    // Cache misses dominate the latency of a short packet, so these two are overlapped.
    memory_.prefetch_for_write(get_slot_address());
    memory_.prefetch_for_write(queue_.read_pointer_address);
    // Before gfx9 the doorbell is too narrow to hold an index.
    doorbell_index_ =
        std::max(doorbell_index_, queue_.gpu.gfx_major >= 9 ? doorbell + 1 : load_write_index());
    has_pending_work_ = true;
  }

  bool fetch_packet() {
    poll_doorbell();
    if (!has_pending_work_) return false;
    queue_.begin_packet("AQL packet");
    const auto header = std::bit_cast<aql::Header>(memory_.load_word<uint32_t>(get_slot_address()));
    // Producers can write the doorbell out of order, so a lower value can overwrite a higher one.
    // Valid packets beyond the doorbell's index are therefore processed too.
    const bool is_signaled_by_doorbell = read_index_ < doorbell_index_;
    if (header.type == aql::kInvalid ||
        (!is_signaled_by_doorbell && read_index_ >= load_write_index())) {
      has_pending_work_ = is_signaled_by_doorbell;
      return false;
    }
    memory_.read_bytes(get_slot_address(), &packet_, sizeof packet_);
    start_ticks_ =
        runtime_queue_.has_property(aql::RuntimeQueue::kProfiling) ? read_gpu_clock_ticks() : 0;
    run_ = decode_packet();
    return true;
  }

  Handler begin_packet(const char* name, Handler handler) {
    queue_.begin_packet(name);
    return handler;
  }

  Handler decode_packet() {
    switch (packet_.header.type) {
      case aql::kBarrierAnd: return begin_packet("AQL BARRIER_AND", &AqlProcessor::run_barrier);
      case aql::kBarrierOr: return begin_packet("AQL BARRIER_OR", &AqlProcessor::run_barrier);
      case aql::kKernelDispatch:
        return begin_packet("AQL KERNEL_DISPATCH", &AqlProcessor::start_kernel);
      case aql::kVendor: return start_vendor_packet();
      case aql::kAgentDispatch: throw_packet_error("AGENT_DISPATCH is invalid on a GPU queue");
      default:
        throw_packet_error("invalid packet type {}", std::to_underlying(packet_.header.type));
    }
  }

  Handler start_vendor_packet() {
    // Up to gfx8 the whole slot may be PM4, whose first header then doubles as the AQL one.
    if (queue_.gpu.gfx_major <= 8 && extract_bits(packet_.header.setup, 14, 2) == 3) {
      packet_.completion_signal = 0;
      return start_pm4(get_slot_address(), sizeof packet_ / 4);
    }
    const uint32_t format_id = extract_bits(packet_.header.setup, 0, 8);
    if (format_id == aql::kBarrierValue) {
      return begin_packet("AQL BARRIER_VALUE", &AqlProcessor::run_barrier_value);
    }
    if (format_id != aql::kPm4Buffer) {
      throw QueueError{QueueError::bad_vendor_packet,
                       std::format("vendor format {} is unknown", format_id)};
    }
    const uint32_t* command = packet_.pm4.indirect_buffer_command;
    if (extract_bits(command[0], 8, 8) != 0x3f)
      throw_packet_error("the PM4 vendor packet has opcode {:#x}; expected INDIRECT_BUFFER (0x3f)",
                         extract_bits(command[0], 8, 8));
    return start_pm4((command[1] & ~3U) | uint64_t{command[2]} << 32,
                     extract_bits(command[3], 0, 20));
  }

  Handler start_pm4(uint64_t address, uint32_t dwords) {
    queue_.begin_packet("AQL PM4_BUFFER");
    queue_.trace_packet("address={:#x} dwords={} signal={:#x}", address, dwords,
                        packet_.completion_signal);
    pm4_.call_indirect_buffer(address, dwords);
    return &AqlProcessor::run_pm4;
  }

  PacketStatus run_pm4() {
    Stream no_ring;
    const bool progressed = pm4_.run_step(no_ring);
    if (pm4_.is_idle()) return PacketStatus::done;
    return progressed ? PacketStatus::partly_done : PacketStatus::blocked;
  }

  int64_t load_signal_value(uint64_t signal) const {
    return memory_.load_word<int64_t>(signal + offsetof(aql::Signal, value));
  }

  PacketStatus run_barrier() {
    auto& dependencies = packet_.barrier.dependencies;
    queue_.trace_packet("waits={:#x},{:#x},{:#x},{:#x},{:#x} signal={:#x}", dependencies[0],
                        dependencies[1], dependencies[2], dependencies[3], dependencies[4],
                        packet_.completion_signal);
    bool any_met = false, all_met = true;
    for (uint64_t& signal : dependencies) {
      if (signal == 0) continue;
      if (load_signal_value(signal) == 0) {
        // A dependency stays satisfied if its signal changes again.
        signal = 0;
        any_met = true;
      } else {
        all_met = false;
      }
    }
    return (packet_.header.type == aql::kBarrierOr ? any_met : all_met) ? PacketStatus::done
                                                                        : PacketStatus::blocked;
  }

  PacketStatus run_barrier_value() {
    const aql::BarrierValue& barrier = packet_.barrier_value;
    queue_.trace_packet("waits={:#x} condition={} value={} mask={:#x} signal={:#x}", barrier.signal,
                        std::to_underlying(barrier.condition), barrier.value, barrier.mask,
                        packet_.completion_signal);
    if (barrier.signal == 0) return PacketStatus::done;
    const int64_t value = load_signal_value(barrier.signal) & barrier.mask;
    bool met = false;
    switch (barrier.condition) {
      case aql::BarrierValue::equal: met = value == barrier.value; break;
      case aql::BarrierValue::not_equal: met = value != barrier.value; break;
      case aql::BarrierValue::less: met = value < barrier.value; break;
      case aql::BarrierValue::greater_or_equal: met = value >= barrier.value; break;
      default: throw_packet_error("invalid condition {}", std::to_underlying(barrier.condition));
    }
    return met ? PacketStatus::done : PacketStatus::blocked;
  }

  PacketStatus start_kernel() {
    AqlDispatch request{packet_.dispatch, get_slot_address(), read_index_,
                        read_kernel_descriptor(queue_, packet_.dispatch)};
    uses_main_scratch_ = false;
    if (const uint32_t private_bytes = packet_.dispatch.private_segment_bytes) {
      if (!runtime_queue_.is_present()) {
        throw_packet_error(
            "private_segment_size is {}, but the read pointer is not in an amd_queue_t",
            private_bytes);
      }
      const uint32_t lanes = get_lanes_per_wave(queue_.gpu, request.descriptor);
      const auto scratch = runtime_queue_.acquire_scratch(packet_.dispatch, read_index_, lanes);
      if (!scratch) {
        return send_scratch_request(lanes == 32 ? aql::kGrowScratchForWave32 : aql::kGrowScratch,
                                    &AqlProcessor::wait_for_scratch);
      }
      request.scratch = *scratch;
      uses_main_scratch_ = !scratch->is_alternate;
    }
    start_dispatch(queue_, build_launch(queue_, request));
    run_ = &AqlProcessor::run_kernel;
    return run_kernel();
  }

  PacketStatus run_kernel() {
    const PacketStatus status = continue_dispatch(queue_);
    if (status != PacketStatus::done || !uses_main_scratch_ ||
        !runtime_queue_.has_property(aql::RuntimeQueue::kUseScratchOnce))
      return status;
    return send_scratch_request(aql::kFreeScratch, &AqlProcessor::wait_for_scratch_release);
  }

  PacketStatus send_scratch_request(aql::ScratchRequest request, Handler await) {
    if (!set_inactive_signal(request))
      throw_packet_error("cannot request scratch memory: queue_inactive_signal is 0");
    run_ = await;
    return PacketStatus::partly_done;
  }

  PacketStatus wait_for_scratch() {
    if (load_signal_value(runtime_queue_.get_inactive_signal()) != 0) return PacketStatus::blocked;
    run_ = &AqlProcessor::start_kernel;
    return PacketStatus::partly_done;
  }

  PacketStatus wait_for_scratch_release() {
    return runtime_queue_.has_property(aql::RuntimeQueue::kUseScratchOnce) ? PacketStatus::blocked
                                                                           : PacketStatus::done;
  }

  bool set_inactive_signal(uint64_t value) const {
    const uint64_t signal = runtime_queue_.get_inactive_signal();
    if (signal == 0) return false;
    memory_.store_word(signal + offsetof(aql::Signal, value), value);
    send_interrupt(signal);
    return true;
  }

  void send_interrupt(uint64_t signal) const {
    const auto mailbox =
        memory_.load_word<uint64_t>(signal + offsetof(aql::Signal, mailbox_address));
    if (mailbox == 0) return;
    const auto event_id = memory_.load_word<uint32_t>(signal + offsetof(aql::Signal, event_id));
    memory_.store_word<uint64_t>(mailbox, event_id);
    queue_.device.interrupt(event_id);
  }

  // The slot is released before the completion signal is decremented, so a client that has observed
  // the signal finds the slot free.
  void retire_packet() {
    memory_.store_word<uint16_t>(get_slot_address(), aql::kInvalid);
    memory_.store_word(queue_.read_pointer_address, ++read_index_);
    const uint64_t signal = packet_.completion_signal;
    if (signal == 0) return;
    if (start_ticks_ != 0) {
      memory_.store_word(signal + offsetof(aql::Signal, start_ticks), start_ticks_);
      memory_.store_word(signal + offsetof(aql::Signal, end_ticks), read_gpu_clock_ticks());
    }
    memory_.access_atomically<int64_t>(signal + offsetof(aql::Signal, value), true,
                                       [](auto value) { return value.fetch_sub(1); });
    send_interrupt(signal);
  }

  QueueContext& queue_;
  const GpuMemory& memory_;
  RuntimeQueueAccessor runtime_queue_;
  Pm4Interpreter pm4_;
  uint64_t doorbell_index_ = 0, read_index_ = 0;
  bool has_pending_work_ = false;
  bool uses_main_scratch_ = false;
  aql::Packet packet_{};
  Handler run_ = nullptr;  // while packet_ is unfinished
  uint64_t start_ticks_ = 0;
};

}  // namespace

std::unique_ptr<Processor> make_aql_processor(QueueContext& queue) {
  return std::make_unique<AqlProcessor>(queue);
}

}  // namespace kfdsim::sim
