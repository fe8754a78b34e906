// The PM4 commands that touch memory and registers.
#include "sim/compute/device.h"
#include "sim/queues/counter_registers.h"
#include "sim/queues/dispatch.h"
#include "sim/queues/pm4.h"
#include "sim/support/clock.h"

namespace kfdsim::sim {
namespace {

constexpr uint32_t kComputeStartX = 0x2e04;
constexpr uint32_t kComputeNumThreadX = 0x2e07;
constexpr uint32_t kComputePgmLo = 0x2e0c;
constexpr uint32_t kComputeScratchBaseLo = 0x2e10;
constexpr uint32_t kComputePgmRsrc1 = 0x2e12;
constexpr uint32_t kComputeTmpringSize = 0x2e18;
constexpr uint32_t kComputeUserData = 0x2e40;

// Decodes the DST_SEL field of WRITE_DATA and COPY_DATA.
bool is_register_destination(uint32_t select) {
  if (select == 0 || select == 4) return true;  // 4 selects counter registers
  if (select == 1 || select == 2 || select == 5) return false;
  throw_packet_error("destination {} is not simulated", select);
}

uint32_t extract_register_index(uint32_t word) { return extract_bits(word, 0, 18); }

}  // namespace

void Pm4Interpreter::store_value(uint64_t address, uint64_t value, bool wide) const {
  if (wide) return memory_.store_word(address, value);
  memory_.store_word<uint32_t>(address, value);
}

uint64_t Pm4Interpreter::load_value(uint64_t address, bool wide) const {
  return wide ? memory_.load_word<uint64_t>(address) : memory_.load_word<uint32_t>(address);
}

// Returns the last value that this queue wrote. Counters are the only simulated registers that
// change by themselves.
uint32_t Pm4Interpreter::read_register(uint32_t index) const {
  const uint32_t xcc = predicated_dwords_ > 0 ? predicated_xcc_ : 0;
  if (const auto count = queue_.counters.read_register(index, registers_.at(kInstanceIndex), xcc))
    return *count;
  const auto found = registers_.find(index);
  return found == registers_.end() ? 0 : found->second;
}

void Pm4Interpreter::write_register(uint32_t index, uint32_t value) {
  queue_.counters.write_register(index, value);
  registers_[index] = value;
}

PacketStatus Pm4Interpreter::set_registers(uint32_t first, uint32_t end) {
  const uint32_t start = first + extract_bits(packet_[1], 0, 16);
  const uint32_t count = packet_.dwords.size() - 2;
  queue_.trace_packet("register={:#x} count={} value={:#x}", start, count, packet_[2]);
  if (start + count > end)
    throw_packet_error("register {:#x} is outside the packet's range {:#x} to {:#x}",
                       start + count - 1, first, end - 1);
  for (uint32_t i = 0; i < count; ++i) write_register(start + i, packet_[2 + i]);
  return PacketStatus::done;
}

PacketStatus Pm4Interpreter::run_dispatch(uint32_t x, uint32_t y, uint32_t z, uint32_t initiator) {
  if (queue_.dispatch) return continue_dispatch(queue_);
  const bool has_partial_groups = test_bit(initiator, 1), starts_at_zero = test_bit(initiator, 2);
  const bool counts_work_items = test_bit(initiator, 5);
  const auto address_in = [&](uint32_t low) {
    return join_dwords(read_register(low), extract_bits(read_register(low + 1), 0, 8)) << 8;
  };
  Launch launch{.grid_size = {x, y, z},
                .code_address = address_in(kComputePgmLo),
                .resources1 = read_register(kComputePgmRsrc1),
                .resources2 = read_register(kComputePgmRsrc1 + 1),
                .lanes = queue_.gpu.gfx_major >= 10 && test_bit(initiator, 15) ? 32U : 64U};
  // LDS is counted in blocks, of which a CU has 128.
  launch.lds_bytes =
      std::max(512U, queue_.gpu.lds_bytes / 128) * extract_bits(launch.resources2, 15, 9);
  if (test_bit(launch.resources2, 0))
    launch.scratch = decode_scratch_size(queue_.gpu, address_in(kComputeScratchBaseLo),
                                         read_register(kComputeTmpringSize));
  for (uint32_t i = 0; i < launch.count_user_sgprs(); ++i)
    launch.user_sgprs[i] = read_register(kComputeUserData + i);
  for (uint32_t axis = 0; axis < 3; ++axis) {
    const uint32_t threads = read_register(kComputeNumThreadX + axis);
    const uint64_t size = launch.workgroup_size[axis] = extract_bits(threads, 0, 16);
    const uint32_t first = launch.first_workgroup[axis] =
        starts_at_zero ? 0 : read_register(kComputeStartX + axis);
    uint64_t& end = launch.grid_size[axis];
    if (!counts_work_items) end *= size;
    if (has_partial_groups && threads >> 16 != 0 && threads >> 16 < size)
      end -= std::min(end, size - (threads >> 16));
    end -= std::min(end, first * size);
  }
  start_dispatch(queue_, launch);
  return continue_dispatch(queue_);
}

PacketStatus Pm4Interpreter::run_dispatch_direct() {
  return run_dispatch(packet_[1], packet_[2], packet_[3], packet_[4]);
}

PacketStatus Pm4Interpreter::run_dispatch_indirect() {
  uint32_t size[3];
  memory_.read_bytes(packet_.get_qword(1), size, sizeof size);
  return run_dispatch(size[0], size[1], size[2], packet_[3]);
}

PacketStatus Pm4Interpreter::run_atomic_mem() {
  const uint32_t operation = extract_bits(packet_[1], 0, 7);
  const bool until_matched = extract_bits(packet_[1], 8, 4) == 1;
  queue_.trace_packet("operation={:#x} address={:#x} operand={:#x}", operation,
                      packet_.get_qword(2), packet_.get_qword(4));
  const AtomicResult result = run_atomic(memory_, operation, packet_.get_qword(2),
                                         packet_.get_qword(4), packet_.get_qword(6));
  atomic_return_ = result.previous;
  return until_matched && !result.matched ? PacketStatus::blocked : PacketStatus::done;
}

PacketStatus Pm4Interpreter::run_write_data() {
  const bool to_register = is_register_destination(extract_bits(packet_[1], 8, 4));
  const uint32_t stride = extract_bits(packet_[1], 16, 1) != 0 ? 0 : 1;
  const uint32_t count = packet_.dwords.size() - 4;
  queue_.trace_packet("{}={:#x} dwords={} value={:#x}", to_register ? "register" : "address",
                      packet_.get_qword(2), count, packet_[4]);
  // A 64-bit value, such as a signal or a doorbell, must not be seen half written.
  if (!to_register && count == 2 && stride == 1 && packet_.get_qword(2) % 8 == 0) {
    memory_.store_word(packet_.get_qword(2), packet_.get_qword(4));
    return PacketStatus::done;
  }
  for (uint32_t i = 0; i < count; ++i) {
    if (to_register) {
      write_register(extract_register_index(packet_[2] + i * stride), packet_[4 + i]);
    } else {
      memory_.store_word(packet_.get_qword(2) + 4 * i * stride, packet_[4 + i]);
    }
  }
  return PacketStatus::done;
}

PacketStatus Pm4Interpreter::wait_for_value(bool wide) {
  const uint32_t function = extract_bits(packet_[1], 0, 3);
  const bool in_memory = extract_bits(packet_[1], 4, 2) == 1;
  const uint64_t reference = wide ? packet_.get_qword(4) : packet_[4];
  const uint64_t mask = wide ? packet_.get_qword(6) : packet_[5];
  queue_.trace_packet("{}={:#x} function={} reference={:#x} mask={:#x}",
                      in_memory ? "address" : "register", packet_.get_qword(2), function, reference,
                      mask);
  // The write-then-wait form, which requests a cache flush in one register and polls another.
  if (!in_memory && extract_bits(packet_[1], 6, 2) == 1) {
    registers_[extract_register_index(packet_[2])] =
        registers_[extract_register_index(packet_[3])] = reference;
  }
  const uint64_t value = in_memory ? load_value(packet_.get_qword(2), wide)
                                   : read_register(extract_register_index(packet_[2]));
  if (evaluate_comparison(function, value & mask, reference)) return PacketStatus::done;
  if (!in_memory)
    throw_packet_error("the wait would never end: changes to register {:#x} are not simulated",
                       packet_[2]);
  return PacketStatus::blocked;
}

PacketStatus Pm4Interpreter::run_copy_data() {
  const uint32_t source = extract_bits(packet_[1], 0, 4);
  const bool to_register = is_register_destination(extract_bits(packet_[1], 8, 4));
  const bool wide = extract_bits(packet_[1], 16, 1) != 0;
  queue_.trace_packet("select={} source={:#x} destination={:#x} bytes={}", source,
                      packet_.get_qword(2), packet_.get_qword(4), wide ? 8 : 4);
  uint64_t value = 0;
  switch (source) {
    case 0:
    case 4:
      value = join_dwords(read_register(extract_register_index(packet_[2])),
                          wide ? read_register(extract_register_index(packet_[2] + 1)) : 0);
      break;
    case 1:
    case 2: value = load_value(packet_.get_qword(2), wide); break;
    case 5: value = packet_.get_qword(2); break;
    case 6: value = atomic_return_; break;
    case 9: value = read_gpu_clock_ticks(); break;
    default: throw_packet_error("source {} is not simulated", source);
  }
  if (to_register) {
    write_register(extract_register_index(packet_[4]), value);
    if (wide) write_register(extract_register_index(packet_[4] + 1), value >> 32);
  } else {
    store_value(packet_.get_qword(4), value, wide);
  }
  return PacketStatus::done;
}

// Commands finish in order and there are no caches, so flush events have nothing to wait for.
PacketStatus Pm4Interpreter::run_event_write() {
  const uint32_t index = extract_bits(packet_[1], 8, 4);
  queue_.trace_packet("event={:#x} index={}", extract_bits(packet_[1], 0, 6), index);
  if (index >= 1 && index <= 3) throw_packet_error("sampling pipeline counters is not simulated");
  return PacketStatus::done;
}

PacketStatus Pm4Interpreter::run_acquire_mem() {
  if (queue_.gpu.gfx_major >= 10) check_dword_count(8);
  queue_.trace_packet("caches={:#x}", packet_[queue_.gpu.gfx_major >= 10 ? 7 : 1]);
  return PacketStatus::done;
}

PacketStatus Pm4Interpreter::run_release_mem() {
  const bool has_context_id = queue_.gpu.gfx_major >= 9;
  if (has_context_id) check_dword_count(8);
  const uint32_t data_select = extract_bits(packet_[2], 29, 3);
  const uint32_t interrupt_select = extract_bits(packet_[2], 24, 3);
  const uint64_t address = packet_.get_qword(3);
  queue_.trace_packet("address={:#x} select={} data={:#x} interrupt={}", address, data_select,
                      packet_.get_qword(5), interrupt_select);
  if (interrupt_select > 4) throw_packet_error("conditional interrupts are not simulated");
  switch (data_select) {
    case 0: break;
    case 1:
    case 2: store_value(address, packet_.get_qword(5), data_select == 2); break;
    case 3:
    case 4: memory_.store_word(address, read_gpu_clock_ticks()); break;
    default: throw_packet_error("data source {} is not simulated", data_select);
  }
  if (interrupt_select != 0 && interrupt_select != 3) {
    queue_.device.interrupt(packet_[has_context_id ? 7 : 5]);
  }
  return PacketStatus::done;
}

PacketStatus Pm4Interpreter::run_dma_data() {
  enum Select : uint32_t { gds = 1, inline_data = 2, nowhere = 2 };
  const uint32_t source = extract_bits(packet_[1], 29, 2);
  const uint32_t destination = extract_bits(packet_[1], 20, 2);
  const uint32_t bytes = extract_bits(packet_[6], 0, queue_.gpu.gfx_major >= 9 ? 26 : 21);
  queue_.trace_packet("{}={:#x} destination={:#x} bytes={}",
                      source == inline_data ? "pattern" : "source", packet_.get_qword(2),
                      packet_.get_qword(4), bytes);
  if (source == gds || destination == gds) throw_packet_error("GDS is not simulated");
  if (extract_bits(packet_[6], 26, 4) != 0)
    throw_packet_error("register and fixed addresses are not simulated");
  if (destination == nowhere) return PacketStatus::done;  // a prefetch
  return source == inline_data
             ? transfer_.fill_next_chunk(memory_, packet_.get_qword(4), packet_[2], bytes)
             : transfer_.copy_next_chunk(memory_, packet_.get_qword(4), packet_.get_qword(2),
                                         bytes);
}

}  // namespace kfdsim::sim
