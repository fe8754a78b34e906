// The PM4 commands of a compute queue, whether they come from a raw ring or from inside AQL.
#pragma once

#include <map>
#include <vector>

#include "sim/queues/operations.h"

namespace kfdsim::sim {

class Pm4Interpreter {
 public:
  explicit Pm4Interpreter(QueueContext& queue) : queue_(queue), memory_(queue.memory) {}

  // Runs one step of a command from the innermost indirect buffer, or else from `ring`. Returns
  // false if it made no progress.
  bool run_step(Stream& ring);
  // Pushes an indirect buffer. Call run_step() until is_idle() returns true.
  void call_indirect_buffer(uint64_t address, uint32_t dwords);
  // Whether every fetched command and indirect buffer has completed.
  bool is_idle() const { return command_ == nullptr && buffers_.empty(); }

 private:
  struct Command;
  const Command& find_command(uint32_t opcode) const;
  bool fetch_command(Stream& stream, bool may_grow);
  void check_dword_count(uint32_t count) const;
  void store_value(uint64_t address, uint64_t value, bool wide) const;
  uint64_t load_value(uint64_t address, bool wide) const;
  uint32_t read_register(uint32_t index) const;
  void write_register(uint32_t index, uint32_t value);
  PacketStatus set_registers(uint32_t first, uint32_t end);
  PacketStatus run_dispatch(uint32_t x, uint32_t y, uint32_t z, uint32_t initiator);
  PacketStatus wait_for_value(bool wide);

  PacketStatus run_nop();
  PacketStatus run_set_config_reg() { return set_registers(0x2000, 0x2c00); }
  PacketStatus run_set_sh_reg() { return set_registers(0x2c00, 0x3000); }
  PacketStatus run_set_uconfig_reg() { return set_registers(0xc000, 0x10000); }
  PacketStatus run_dispatch_direct();
  PacketStatus run_dispatch_indirect();
  PacketStatus run_atomic_mem();
  PacketStatus run_cond_exec();
  PacketStatus run_pred_exec();
  PacketStatus run_write_data();
  PacketStatus run_wait_reg_mem() { return wait_for_value(false); }
  PacketStatus run_wait_reg_mem64() { return wait_for_value(true); }
  PacketStatus run_indirect_buffer();
  PacketStatus run_copy_data();
  PacketStatus run_event_write();
  PacketStatus run_release_mem();
  PacketStatus run_dma_data();
  PacketStatus run_acquire_mem();

  QueueContext& queue_;
  const GpuMemory& memory_;
  std::vector<Stream> buffers_;
  Packet packet_;
  const Command* command_ = nullptr;  // while packet_ is unfinished
  uint64_t dwords_to_skip_ = 0;
  ChunkedTransfer transfer_;
  // GRBM_GFX_INDEX, which starts out addressing every instance of a block.
  static constexpr uint32_t kInstanceIndex = 0xc200;
  std::map<uint32_t, uint32_t> registers_ = {{kInstanceIndex, 0xe0000000}};
  // The number of remaining dwords that PRED_EXEC restricts to `predicated_xcc_`.
  int64_t predicated_dwords_ = 0;
  uint32_t predicated_xcc_ = 0;
  uint64_t atomic_return_ = 0;
};

}  // namespace kfdsim::sim
