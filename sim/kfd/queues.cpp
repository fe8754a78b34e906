// The queue ioctls. Running the queues is in queue_execution.cpp.
#include "sim/kfd/queues.h"

#include <bit>
#include <format>

#include "sim/abi/kfd_process.h"

namespace kfdsim::sim {
namespace {

using kfd::QueueType;

constexpr uint32_t kMaxQueuesPerProcess = 1024;
// ENOTSUPP, a kernel-internal value that CREATE_QUEUE returns to user space.
constexpr int kErrorNotSupported = 524;

// The checks common to CREATE_QUEUE and UPDATE_QUEUE. Raises `ring_size` to the minimum.
template <typename Args>
void check_ring(Args& args) {
  check_or_throw_errno((args.queue_percentage & 0xff) <= 100 && args.queue_priority <= 15);
  check_or_throw_errno(is_in_user_space(args.ring_base_address, sizeof(uint64_t)), EFAULT);
  check_or_throw_errno(args.ring_size == 0 || std::has_single_bit(args.ring_size));
  args.ring_size = std::max(args.ring_size, 1024U);
}

template <typename Args>
bool is_active_requested(const Args& args) {
  return args.ring_base_address != 0 && (args.queue_percentage & 0xff) != 0;
}

// Before gfx9 an AQL ring is mapped twice, and its size counts both.
uint64_t get_ring_bytes(const GpuSpec& gpu, QueueType type, uint32_t ring_size) {
  return type == QueueType::aql && gpu.gfx_major < 9 ? ring_size / 2 : ring_size;
}

// Returns the mapping that starts at the page of `address` and has `bytes / kPageBytes` pages, or
// null.
std::shared_ptr<const Mapping> find_exact_mapping(const Gpu& gpu, uint64_t address,
                                                  uint64_t bytes) {
  auto mapping = gpu.memory.find_mapping(address);
  const uint64_t pages = bytes / kPageBytes;
  const bool exact = mapping && mapping->address / kPageBytes == address / kPageBytes &&
                     (pages == 0 || mapping->bytes / kPageBytes == pages);
  return exact ? mapping : nullptr;
}

// The driver reports the reason only in its debug log, and runtimes report only "out of resources".
void check_queue_argument(bool condition, std::string_view expectation) {
  if (!condition)
    log_warning(
        std::format("CREATE_QUEUE fails with EINVAL, as in the real driver: {}", expectation));
  check_or_throw_errno(condition);
}

}  // namespace

uint32_t Queues::get_sysfs_type(QueueType type) const {
  if (type == QueueType::sdma_xgmi) return minor_version_ >= 23 ? 3 : 4;
  return type == QueueType::sdma ? 1 : 0;
}

Queues::Queue& Queues::get_queue(uint32_t id, int error) {
  const auto found = queues_.find(id);
  check_or_throw_errno(found != queues_.end(), error);
  return *found->second;
}

void Queues::acquire_buffers(Queue& queue, const kfd::CreateQueue& args) const {
  const auto acquire_buffer = [&](uint64_t address, uint64_t bytes, const char* expectation) {
    queue.buffer_mappings.push_back(find_exact_mapping(queue.gpu, address, bytes));
    check_queue_argument(queue.buffer_mappings.back() != nullptr, expectation);
  };
  acquire_buffer(args.write_pointer_address, kPageBytes,
                 "write_pointer_address must be in a mapped buffer of one page");
  acquire_buffer(args.read_pointer_address, kPageBytes,
                 "read_pointer_address must be in a mapped buffer of one page");
  queue.ring_mapping =
      find_exact_mapping(queue.gpu, args.ring_base_address, queue.context.ring_bytes);
  check_queue_argument(queue.ring_mapping != nullptr,
                       "ring_base_address and ring_size must match a mapped buffer");
  if (!queue.is_compute()) return;
  if (args.eop_buffer_address != 0) {
    check_queue_argument(args.eop_buffer_size >= queue.gpu.spec.eop_bytes,
                         std::format("eop_buffer_size is {}, but the minimum is {}",
                                     args.eop_buffer_size, queue.gpu.spec.eop_bytes));
    acquire_buffer(args.eop_buffer_address, align_up(args.eop_buffer_size),
                   "eop_buffer_address and eop_buffer_size must match a mapped buffer");
  }
  acquire_save_area(queue, args);
}

void Queues::acquire_save_area(Queue& queue, const kfd::CreateQueue& args) const {
  const GpuSpec& spec = queue.gpu.spec;
  check_queue_argument(args.ctl_stack_size == spec.ctl_stack_bytes,
                       std::format("ctl_stack_size is {}, but the node requires {}",
                                   args.ctl_stack_size, spec.ctl_stack_bytes));
  check_queue_argument(args.ctx_save_restore_size >= spec.cwsr_bytes,
                       std::format("ctx_save_restore_size is {}, but the node's cwsr_size is {}",
                                   args.ctx_save_restore_size, spec.cwsr_bytes));
  const uint64_t start = args.ctx_save_restore_address;
  const uint64_t bytes =
      align_up((uint64_t{args.ctx_save_restore_size} + spec.debugger_bytes) * spec.num_xcc);
  if (auto mapping = find_exact_mapping(queue.gpu, start, bytes)) {
    queue.buffer_mappings.push_back(std::move(mapping));
    return;
  }
  for (uint64_t address = start; address < start + bytes;) {
    const auto accessible = svm_.find_accessible_range(spec.gpu_id, address);
    check_queue_argument(
        accessible && (accessible->flags & kfd::kSvmAlwaysMapped) != 0,
        "ctx_save_restore_address must be a buffer of the save area's size, or an SVM range with "
        "GPU_ALWAYS_MAPPED");
    address = accessible->end;
  }
}

void Queues::choose_sdma_engine(Queue& queue, const kfd::CreateQueue& args) const {
  const GpuSpec& spec = queue.gpu.spec;
  const bool xgmi = queue.type == QueueType::sdma_xgmi;
  const uint32_t first = xgmi ? spec.sdma_engines : 0;
  const uint32_t engines = xgmi ? spec.xgmi_sdma_engines : spec.sdma_engines;

  // All processes share the engines' queues.
  uint32_t used_count = 0;
  for (const ProcessUsage& process : live_.get_usage()) {
    used_count += std::ranges::count_if(process.queues, [&](const QueueUsage& other) {
      return other.gpu_id == spec.gpu_id && other.type == get_sysfs_type(queue.type);
    });
  }
  check_or_throw_errno(used_count < engines * spec.queues_per_sdma_engine, ENOMEM);

  const bool chosen = args.queue_type == QueueType::sdma_by_engine;
  queue.sdma_engine = chosen ? args.sdma_engine_id : first + used_count % engines;
  const auto on_same_engine = [&](const auto& entry) {
    const Queue& other = *entry.second;
    return &other.gpu == &queue.gpu && !other.is_compute() &&
           other.sdma_engine == queue.sdma_engine;
  };
  check_or_throw_errno(
      !chosen || std::ranges::count_if(queues_, on_same_engine) < spec.queues_per_sdma_engine,
      ENOMEM);
}

void Queues::create_queue(kfd::CreateQueue& args) {
  check_ring(args);
  for (const uint64_t address : {args.read_pointer_address, args.write_pointer_address,
                                 args.eop_buffer_address, args.ctx_save_restore_address}) {
    check_or_throw_errno(is_in_user_space(address, sizeof(uint32_t)), EFAULT);
  }
  // Engine selection and the buffer checks were added in the same interface version.
  check_or_throw_errno(args.queue_type <= (should_check_buffers() ? QueueType::sdma_by_engine
                                                                  : QueueType::sdma_xgmi),
                       kErrorNotSupported);
  Gpu& gpu = gpus_.get_acquired_gpu(args.gpu_id, ESRCH);
  QueueType type = args.queue_type;
  if (type == QueueType::sdma_by_engine) {
    check_or_throw_errno(args.sdma_engine_id < gpu.spec.sdma_engines + gpu.spec.xgmi_sdma_engines);
    type = args.sdma_engine_id < gpu.spec.sdma_engines ? QueueType::sdma : QueueType::sdma_xgmi;
  }
  uint32_t id = 0;
  while (queues_.contains(id)) ++id;
  check_or_throw_errno(id < kMaxQueuesPerProcess, ENOMEM);

  if (!gpu.device) {
    gpu.device = std::make_unique<Device>(
        gpu.spec, gpu.memory, [this](uint32_t event) { events_.handle_interrupt(event); });
    gpu.counters = std::make_unique<CounterRegisters>(gpu.spec);
  }
  // The doorbell index equals the queue id, as clients assume before gfx9.
  const uint32_t doorbell_offset = id * gpu.spec.get_doorbell_bytes();
  auto queue = std::make_unique<Queue>(Queue{
      .gpu = gpu,
      .type = type,
      .context = {gpu.spec, gpu.memory, unmap_monitor_, *gpu.device, *gpu.counters, workers_, id,
                  args.ring_base_address, get_ring_bytes(gpu.spec, type, args.ring_size),
                  args.read_pointer_address, args.write_pointer_address,
                  gpu.get_doorbell_page()->get_data() + doorbell_offset},
      .save_area_address = args.ctx_save_restore_address,
      .active = is_active_requested(args),
  });
  if (should_check_buffers()) acquire_buffers(*queue, args);
  const auto on_this_gpu = [&](const auto& entry) { return &entry.second->gpu == &gpu; };
  check_or_throw_errno(std::ranges::count_if(queues_, on_this_gpu) < gpu.spec.max_queues, ENOSPC);
  if (!queue->is_compute()) choose_sdma_engine(*queue, args);
  queue->processor = type == QueueType::aql   ? make_aql_processor(queue->context)
                     : type == QueueType::pm4 ? make_pm4_processor(queue->context)
                                              : make_sdma_processor(queue->context);
  if (queue->active) queue->processor->connect_queue();
  queues_[id] = std::move(queue);
  publish_queue_usage();
  args.queue_id = id;
  args.doorbell_offset = kfd::make_map_offset(kfd::MapKind::doorbells, args.gpu_id) |
                         (gpu.spec.gfx_major >= 9 ? doorbell_offset : 0);
}

void Queues::update_queue(kfd::UpdateQueue& args) {
  check_ring(args);
  Queue& queue = get_queue(args.queue_id, EFAULT);
  const uint64_t bytes = get_ring_bytes(queue.gpu.spec, queue.type, args.ring_size);
  if (should_check_buffers() && args.ring_base_address != 0) {
    auto ring = find_exact_mapping(queue.gpu, args.ring_base_address, bytes);
    check_or_throw_errno(ring != nullptr, EFAULT);
    queue.ring_mapping = std::move(ring);
  }
  queue.context.ring_address = args.ring_base_address;
  queue.context.ring_bytes = bytes;
  queue.active = is_active_requested(args);
  if (queue.active) queue.processor->connect_queue();
  publish_queue_usage();
}

void Queues::destroy_queue(const kfd::DestroyQueue& args) {
  check_or_throw_errno(queues_.erase(args.queue_id) == 1);
  publish_queue_usage();
}

// A mask only selects the CUs that waves run on, so it is validated and has no other effect.
void Queues::set_cu_mask(const kfd::SetCuMask& args) {
  constexpr uint32_t kMaxCus = 1024;
  check_or_throw_errno(args.num_cu_mask != 0 && args.num_cu_mask % 32 == 0);
  const auto mask =
      read_client_array<uint32_t>(args.cu_mask_ptr, std::min(args.num_cu_mask, kMaxCus) / 32);
  if (get_queue(args.queue_id, EFAULT).gpu.spec.gfx_major < 10) return;
  // RDNA pairs its CUs, and a mask cannot split a pair.
  for (const uint32_t word : mask) check_or_throw_errno(((word ^ word >> 1) & 0x55555555) == 0);
}

void Queues::allocate_gws(kfd::AllocQueueGws& args) {
  Queue& queue = get_queue(args.queue_id, EINVAL);
  check_or_throw_errno(queue.gpu.spec.num_gws != 0, ENODEV);
  const bool in_use = std::ranges::any_of(queues_, [&](const auto& entry) {
    return &entry.second->gpu == &queue.gpu && entry.second->has_gws;
  });
  const bool is_requested = args.num_gws != 0;
  check_or_throw_errno(is_requested != in_use, is_requested ? EBUSY : EINVAL);
  queue.has_gws = is_requested;
  args.first_gws = 0;
}

void Queues::publish_queue_usage() {
  std::vector<QueueUsage> usage;
  usage.reserve(queues_.size());
  for (const auto& [id, queue] : queues_) {
    usage.push_back(
        {id, queue->gpu.spec.gpu_id, get_sysfs_type(queue->type), queue->context.ring_bytes});
  }
  slot_.set_queues(usage);
}

}  // namespace kfdsim::sim
