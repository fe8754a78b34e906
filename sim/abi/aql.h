// AQL packets, and the runtime's signal and queue structures as the command processor reads them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kfdsim::sim::aql {

enum PacketType : uint8_t {
  kVendor = 0,
  kInvalid = 1,
  kKernelDispatch = 2,
  kBarrierAnd = 3,
  kAgentDispatch = 4,
  kBarrierOr = 5,
};

enum VendorFormat : uint8_t { kPm4Buffer = 1, kBarrierValue = 2 };

struct Header {
  PacketType type;
  uint8_t barrier_and_fences;
  uint16_t setup;  // a dispatch's dimensions, or a VendorFormat
};

struct Barrier {
  Header header;
  uint64_t dependencies[5];
};

struct BarrierValue {
  enum Condition : uint32_t { equal, not_equal, less, greater_or_equal };
  Header header;
  uint64_t signal;
  int64_t value, mask;
  Condition condition;
};

struct Pm4Buffer {
  Header header;
  uint32_t indirect_buffer_command[4];
};

struct KernelDispatch {
  Header header;
  uint16_t workgroup_size[3], reserved;
  uint32_t grid_size[3], private_segment_bytes, group_segment_bytes;
  uint64_t kernel_object, kernarg_address;
};

struct Packet {
  union {
    Header header;
    Barrier barrier;
    BarrierValue barrier_value;
    Pm4Buffer pm4;
    KernelDispatch dispatch;
    uint64_t words[7];
  };
  uint64_t completion_signal;
};
static_assert(sizeof(Packet) == 64);

// A signal's handle is the address of this.
struct Signal {
  int64_t kind, value;
  uint64_t mailbox_address;
  uint32_t event_id, reserved;
  uint64_t start_ticks, end_ticks;
};

// The runtime's queue structure, amd_queue_v2_t. The driver is given the address of `read_index`.
struct RuntimeQueue {
  enum Property : uint32_t { kProfiling = 1U << 3, kUseScratchOnce = 1U << 4 };
  // Asynchronous scratch reclaim: the firmware sets the first bit and the runtime the second.
  enum Capability : uint32_t { kFirmwareAsyncReclaim = 1, kRuntimeAsyncReclaim = 2 };

  uint64_t hsa_queue[5];
  uint32_t capabilities;
  uint32_t unused[21];
  uint64_t read_index;
  uint32_t read_index_offset;
  uint32_t scratch_ring_size;  // COMPUTE_TMPRING_SIZE
  uint32_t scratch_descriptor[4];
  uint64_t scratch_address, scratch_bytes;
  uint32_t scratch_lane_bytes;
  uint32_t properties;
  uint64_t scratch_max_use_index;  // requires kRuntimeAsyncReclaim
  uint64_t inactive_signal;
  // The remaining fields require kRuntimeAsyncReclaim. The alternate scratch serves small grids.
  uint64_t alternate_max_use_index;
  uint32_t alternate_descriptor[4];
  uint64_t alternate_address;
  uint32_t alternate_max_grid_size[3];
  uint32_t alternate_lane_bytes, alternate_ring_size, reserved;
};
static_assert(sizeof(RuntimeQueue) == 256 && offsetof(RuntimeQueue, capabilities) == 40 &&
              offsetof(RuntimeQueue, read_index) == 128 &&
              offsetof(RuntimeQueue, scratch_max_use_index) == 184);

// With kRuntimeAsyncReclaim, one for each XCC follows the RuntimeQueue: the indices of the last
// packets that used each scratch allocation.
struct ScratchLastUsedIndex {
  uint64_t main, alternate;
};

// The requests that the firmware writes to the inactive signal. The runtime replies by writing 0.
enum ScratchRequest : uint64_t {
  kGrowScratch = 0x1,
  kFreeScratch = 0x200,
  kGrowScratchForWave32 = 0x401
};

// The target of a packet's kernel_object. The legacy amd_kernel_code_t starts with the same fields.
struct KernelDescriptor {
  // Each bit up to kPrivateSize enables user SGPRs, which are assigned in this order.
  enum Property : uint16_t {
    kScratchBuffer = 1,
    kDispatchPointer = 2,
    kQueuePointer = 4,
    kKernargPointer = 8,
    kDispatchId = 16,
    kFlatScratch = 32,
    kPrivateSize = 64,
    kWave32 = 1024,
  };

  uint32_t group_segment_bytes, private_segment_bytes, kernarg_bytes;
  int64_t code_offset;
  uint32_t reserved[5];
  uint32_t resources3, resources1, resources2;
  uint16_t properties;
  uint16_t preload;  // dwords of arguments that go into SGPRs, and from bit 7 the first of them
};
static_assert(sizeof(KernelDescriptor) == 64);

}  // namespace kfdsim::sim::aql
