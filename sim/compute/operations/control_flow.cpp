// Operations that branch, synchronise and end waves.
#include <xmmintrin.h>

#include "sim/compute/operations/operation_table.h"
#include "sim/compute/wave/time_slice.h"
#include "sim/compute/wave/translation_cache.h"

namespace kfdsim::sim {
namespace {

// Returns whether the wave may go on at `address` at once.
bool leave_block(Wave& wave, const MicroOp& op, u64 address) {
  wave.pc = address;
  wave.budget -= &op - wave.block->ops.data() + 1;
  return wave.state == Wave::State::running && wave.budget > 0;
}

void execute_next_block(Wave& wave, const MicroOp& op) {
  if (leave_block(wave, op, wave.block->end)) KFDSIM_JUMP_TO(wave, enter_block(wave));
}

template <bool kTestsMask, bool kIfZero>
void execute_branch(Wave& wave, const MicroOp& op) {
  const u32* words = wave.get_register_pointer(op.branch.condition);
  const u32 value = kTestsMask ? words[0] | words[size_t{wave.lane_group_count} - 1] : words[0];
  if ((value == 0) != kIfZero) KFDSIM_JUMP_TO(wave, op.get_next());
  if (op.branch.skip_count != 0) KFDSIM_JUMP_TO(wave, (&op)[op.branch.skip_count + 1]);
  if (leave_block(wave, op, wave.block->address + op.branch.target_offset))
    KFDSIM_JUMP_TO(wave, enter_block(wave));
}

void execute_call(Wave& wave, const MicroOp& op) {
  const u64 target = wave.read_scalar<u64>(op.alu.sources[0].low) & ~u64{3};
  wave.write_scalar(op.alu.result.low, wave.block->end);
  if (leave_block(wave, op, target)) KFDSIM_JUMP_TO(wave, enter_block(wave));
}

template <typename Mask>
void narrow_exec(Wave& wave, const MicroOp& op) {
  const Mask old = wave.read_scalar<Mask>(kExecOffset),
             kept = old & wave.read_scalar<Mask>(op.alu.sources[0].low);
  wave.write_scalar(op.alu.result.low, old);
  wave.write_scalar(kExecOffset, kept);
  wave.get_scc() = kept != 0;
}

void end_program(Wave& wave, const MicroOp&) {
  wave.state = Wave::State::ended;
  --wave.workgroup->barrier.member_count;
  wave.workgroup->barrier.release_if_complete();
}

void arrive_at_barrier(Wave& wave, Barrier& barrier) {
  wave.awaited_barrier = &barrier;
  wave.awaited_phase = barrier.phase.load(std::memory_order_relaxed);
  ++barrier.arrival_count;
  barrier.release_if_complete();
}

// The result is whether this wave is the first to arrive.
void signal_barrier(Wave& wave, const MicroOp& op) {
  wave.write_scalar<u32>(op.alu.result.low, wave.workgroup->barrier.arrival_count == 0);
  arrive_at_barrier(wave, wave.workgroup->barrier);
}

// Switches directly to the next wave, if the previous barrier has released it.
void pass_barrier(Wave& wave, const MicroOp& op) {
  arrive_at_barrier(wave, wave.workgroup->barrier);
  wave.state = Wave::State::at_barrier;
  leave_block(wave, op, wave.block->end);
  Wave& next = *wave.next_wave;
  if (wave.budget <= 0 || next.state != Wave::State::at_barrier || !next.can_run()) return;
  KFDSIM_JUMP_TO(next, resume_wave(next, *wave.slice, wave.budget));
}

// The source is the number of waves besides this one, and the immediate is the resource's offset.
template <bool kArrives>
void update_global_barrier(Wave& wave, const MicroOp& op) {
  GpuContext& gpu = wave.slice->gpu;
  Barrier& barrier =
      gpu.gws[(extract_bits(wave.scalars[isa::kM0], 16, 6) + op.alu.immediate) % gpu.gws.size()];
  const std::lock_guard lock(gpu.gws_mutex);
  barrier.member_count = wave.get_pointer(op.alu.sources[0].low)[find_first_active_lane(wave)] + 1;
  if (kArrives) {
    arrive_at_barrier(wave, barrier);
  } else {
    barrier.arrival_count = 0;
  }
}

// The immediate is the number of polls that it counts as.
void count_poll(Wave& wave, const MicroOp& op) {
  wave.poll_count += op.alu.immediate;
  if (wave.poll_count < kPollsBeforeYield) return;
  wave.poll_count = 0;
  if (wave.state == Wave::State::running) wave.state = Wave::State::polling;
}

// The immediate is a rounding mode, numbered as in the MODE register.
void set_host_rounding(Wave&, const MicroOp& op) {
  static constexpr u32 kModes[] = {_MM_ROUND_NEAREST, _MM_ROUND_UP, _MM_ROUND_DOWN,
                                   _MM_ROUND_TOWARD_ZERO};
  _MM_SET_ROUNDING_MODE(kModes[op.alu.immediate]);
}

// The immediate is the Count of the instruction's class.
void count_instruction(Wave& wave, const MicroOp& op) {
  ++(*wave.counts)[Count::instructions];
  ++(*wave.counts)[static_cast<Count>(op.alu.immediate)];
}

// The immediate is a WaveError::Kind, and the source is the reason's text.
void stop_wave(Wave& wave, const MicroOp& op) {
  wave.faulting_op = &op;
  throw WaveError{static_cast<WaveError::Kind>(op.alu.immediate),
                  wave.get_pointer<char>(op.alu.sources[0].low)};
}

}  // namespace

void add_control_operations(OperationTable& table) {
  table.add_handler(Operation::label, nullptr);
  table.add_handler(Operation::branch_if_zero, execute_branch<false, true>);
  table.add_handler(Operation::branch_if_not_zero, execute_branch<false, false>);
  table.add_handler(Operation::branch_if_no_lane, execute_branch<true, true>);
  table.add_handler(Operation::branch_if_any_lane, execute_branch<true, false>);
  table.add_handler(Operation::call, execute_call);
  table.add_handler(Operation::next_block, execute_next_block);
  table.add_handler(Operation::pass_barrier, pass_barrier);
  table.add_handler(Operation::stop, stop_wave);
  table.add_function<narrow_exec<u32>>(Operation::narrow_exec, Type::u32);
  table.add_function<narrow_exec<u64>>(Operation::narrow_exec, Type::u64);
  table.add_function<end_program>(Operation::end_program);
  table.add_function<count_instruction>(Operation::count_instruction);
  table.add_function<signal_barrier>(Operation::signal_barrier);
  table.add_function<update_global_barrier<false>>(Operation::init_global_barrier);
  table.add_function<update_global_barrier<true>>(Operation::signal_global_barrier);
  table.add_function<[](Wave& wave, const MicroOp&) { wave.state = Wave::State::at_barrier; }>(
      Operation::wait_for_barrier);
  table.add_function<count_poll>(Operation::poll);
  table.add_function<[](Wave&, const MicroOp&) {
    __asm__ volatile("lock orq $0, (%%rsp)" ::: "memory");
  }>(Operation::fence);
  table.add_function<[](Wave& wave, const MicroOp&) {
    wave.slice->gpu.interrupt(extract_bits(wave.scalars[isa::kM0], 0, 23));
  }>(Operation::interrupt);
  table.add_function<set_host_rounding>(Operation::set_host_rounding);
}

}  // namespace kfdsim::sim
