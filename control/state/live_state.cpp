#include "control/state/live_state.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdio>
#include <system_error>

#include "common/futex.h"
#include "common/limits.h"
#include "common/unique_fd.h"

namespace kfdsim {
namespace {

constexpr uint32_t kMaxProcesses = 512;
constexpr uint32_t kMaxQueues = 1024;
constexpr uint32_t kEventRingSize = 256;
constexpr uint32_t kGpuIdLimit = 1 << 16;

using EventWords = std::array<uint32_t, sizeof(DeviceEvent) / sizeof(uint32_t)>;

[[noreturn]] void throw_system_error(int error, const std::string& action) {
  throw std::system_error(error, std::generic_category(), action);
}

UniqueFd open_file(const std::string& path, int flags, mode_t mode = 0) {
  UniqueFd file(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) throw_system_error(errno, "cannot open " + path);
  return file;
}

void* map_file(const UniqueFd& file, size_t bytes) {
  void* address = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (address == MAP_FAILED) throw_system_error(errno, "cannot map the live state");
  return address;
}

// Busy time is kept for the period in progress and this many before it, of 134 ms each.
constexpr uint32_t kBusyPeriods = 3, kPeriodBits = 27;

uint64_t get_time_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Slot N belongs to whoever locks byte N of the file.
struct flock make_slot_lock(uint32_t index) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = index, .l_len = 1};
}

}  // namespace

struct ProcessSlot::Shared {
  struct Node {
    std::atomic<uint32_t> gpu_id;
    std::atomic<uint64_t> vram_bytes, gtt_bytes, sdma_busy_us;

    // Each entry has its period's number in the high 32 bits and the busy nanoseconds in the low.
    std::array<std::atomic<uint64_t>, kBusyPeriods + 1> busy;

    uint32_t sample_busy_percent() const {
      const uint64_t now = get_time_ns(), period = now >> kPeriodBits;
      uint64_t busy_ns = 0;
      for (const uint64_t entry : busy) {
        if (static_cast<uint32_t>(period - (entry >> 32)) <= kBusyPeriods)
          busy_ns += static_cast<uint32_t>(entry);
      }
      const uint64_t window_ns = now - ((period - kBusyPeriods) << kPeriodBits);
      return std::min<uint64_t>(100, (100 * busy_ns + window_ns / 2) / window_ns);
    }
    NodeUsage load_usage() const {
      return {gpu_id, vram_bytes, gtt_bytes, sdma_busy_us, sample_busy_percent()};
    }
  };
  struct Queue {
    std::atomic<uint32_t> id, gpu_id, type, ring_bytes;
  };

  std::atomic<uint32_t> pid;  // 0 while the rest is being filled in
  std::atomic<uint32_t> node_count, queue_count;
  Node all_nodes[kMaxGpuNodes];
  Queue all_queues[kMaxQueues];

  // Any client can write the counts, so they are not trusted.
  std::span<const Node> get_nodes() const {
    return {all_nodes, std::min(+node_count, kMaxGpuNodes)};
  }
  std::span<const Queue> get_queues() const {
    return {all_queues, std::min(+queue_count, kMaxQueues)};
  }
};

// All zeros is the initial state, so the file is sparse.
struct LiveState::Shared {
  struct EventCell {
    std::atomic<uint64_t> position;  // 1 + the event's number; 0 while it is being written
    std::array<std::atomic<uint32_t>, EventWords().size()> arguments;
  };

  std::atomic<uint32_t> change_count, machine_generation, reset_count, slots_ever_used;
  std::atomic<uint64_t> event_count;
  EventCell events[kEventRingSize];
  std::atomic<bool> hung[kGpuIdLimit];
  ProcessSlot::Shared slots[kMaxProcesses];
};

void Unmap::operator()(void* address) const { ::munmap(address, bytes); }

void ProcessSlot::add_vram(size_t node, int64_t bytes) {
  shared_->all_nodes[node].vram_bytes += bytes;
}

void ProcessSlot::add_gtt(size_t node, int64_t bytes) {
  shared_->all_nodes[node].gtt_bytes += bytes;
}

void ProcessSlot::add_sdma_time(size_t node, uint64_t microseconds) {
  shared_->all_nodes[node].sdma_busy_us += microseconds;
}

void ProcessSlot::add_busy_time(size_t node, std::chrono::nanoseconds time) {
  const uint64_t period = get_time_ns() >> kPeriodBits;
  std::atomic<uint64_t>& entry = shared_->all_nodes[node].busy[period % (kBusyPeriods + 1)];
  const uint64_t before =
      entry >> 32 == static_cast<uint32_t>(period) ? static_cast<uint32_t>(entry) : 0;
  entry.store(period << 32 | std::min<uint64_t>(before + time.count(), UINT32_MAX),
              std::memory_order_relaxed);
}

void ProcessSlot::set_queues(std::span<const QueueUsage> queues) {
  const size_t count = std::min<size_t>(queues.size(), kMaxQueues);
  for (size_t i = 0; i < count; ++i) {
    Shared::Queue& shared = shared_->all_queues[i];
    shared.id = queues[i].id;
    shared.gpu_id = queues[i].gpu_id;
    shared.type = queues[i].type;
    shared.ring_bytes = queues[i].ring_bytes;
  }
  shared_->queue_count = count;
}

LiveState LiveState::create(const std::string& directory, mode_t mode) {
  std::string path = directory + '/' + std::string(kLiveStateFileName);
  ::unlink(path.c_str());
  return {std::move(path), O_RDWR | O_CREAT | O_EXCL, mode};
}

LiveState LiveState::open(const std::string& directory) {
  return {directory + '/' + std::string(kLiveStateFileName), O_RDWR, 0};
}

// No descriptor is kept, because clients close descriptors that they do not know.
LiveState::LiveState(std::string path, int flags, mode_t mode) : path_(std::move(path)) {
  const UniqueFd file = open_file(path_, flags, mode);
  if ((flags & O_CREAT) != 0 &&
      (::fchmod(file.get(), mode) != 0 || ::ftruncate(file.get(), sizeof(Shared)) != 0)) {
    throw_system_error(errno, "cannot create " + path_);
  }
  if (::lseek(file.get(), 0, SEEK_END) != sizeof(Shared)) {
    throw_system_error(EPROTO, path_ + " belongs to another version of kfdsim");
  }
  shared_ = {static_cast<Shared*>(map_file(file, sizeof(Shared))), Unmap{sizeof(Shared)}};
}

template <typename Visit>
void LiveState::for_each_process(Visit visit) const {
  const uint32_t count = std::min(+shared_->slots_ever_used, kMaxProcesses);
  if (count == 0) return;
  const UniqueFd file = open_file(path_, O_RDONLY);
  for (uint32_t index = 0; index < count; ++index) {
    struct flock lock = make_slot_lock(index);
    if (::fcntl(file.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) continue;
    if (const uint32_t pid = shared_->slots[index].pid) visit(pid, shared_->slots[index]);
  }
}

Usage LiveState::get_usage() const {
  Usage usage;
  for_each_process([&](uint32_t pid, const ProcessSlot::Shared& slot) {
    ProcessUsage& process = usage.emplace_back();
    process.pid = pid;
    for (const auto& node : slot.get_nodes()) process.nodes.push_back(node.load_usage());
    for (const auto& queue : slot.get_queues()) {
      process.queues.push_back({queue.id, queue.gpu_id, queue.type, queue.ring_bytes});
    }
  });
  return usage;
}

NodeUsage LiveState::get_node_usage(uint32_t gpu_id) const {
  NodeUsage total{.gpu_id = gpu_id};
  for_each_process([&](uint32_t, const ProcessSlot::Shared& slot) {
    for (const auto& node : slot.get_nodes()) {
      if (node.gpu_id != gpu_id) continue;
      total.vram_bytes += node.vram_bytes;
      total.gtt_bytes += node.gtt_bytes;
      total.sdma_busy_us += node.sdma_busy_us;
      total.busy_percent += node.sample_busy_percent();
    }
  });
  return total;
}

ProcessSlot LiveState::claim_slot(uint32_t pid, std::span<const uint32_t> gpu_ids) {
  if (gpu_ids.size() > kMaxGpuNodes)
    throw_system_error(E2BIG, "the machine has more GPU nodes than kMaxGpuNodes");
  const UniqueFd file = open_file(path_, O_RDWR);
  for (uint32_t index = 0; index < kMaxProcesses; ++index) {
    struct flock lock = make_slot_lock(index);
    if (::fcntl(file.get(), F_OFD_SETLK, &lock) != 0) continue;

    ProcessSlot slot;
    slot.shared_ = &shared_->slots[index];
    slot.shared_->pid = 0;
    // A mapping keeps the open file description, and so its lock, after the descriptor closes.
    slot.lock_ = {map_file(file, 1), Unmap{1}};
    ::madvise(slot.lock_.get(), 1, MADV_DONTFORK);
    for (size_t i = 0; i < gpu_ids.size(); ++i) {
      ProcessSlot::Shared::Node& node = slot.shared_->all_nodes[i];
      node.gpu_id = gpu_ids[i];
      node.vram_bytes = node.gtt_bytes = node.sdma_busy_us = 0;
      std::ranges::fill(node.busy, 0);
    }
    slot.shared_->node_count = gpu_ids.size();
    slot.shared_->queue_count = 0;
    slot.shared_->pid = pid;
    uint32_t used = shared_->slots_ever_used;
    while (used <= index && !shared_->slots_ever_used.compare_exchange_weak(used, index + 1)) {
    }
    return slot;
  }
  throw_system_error(ENOSPC, "too many processes use this machine");
}

void LiveState::announce_machine_change() {
  ++shared_->machine_generation;
  wake_waiters();
}

uint32_t LiveState::get_machine_generation() const { return shared_->machine_generation; }

void LiveState::post_reset(uint32_t gpu_id, ResetCause cause) {
  char text[sizeof(DeviceEvent::text)];
  std::snprintf(text, sizeof text, "%x %s", ++shared_->reset_count,
                cause == ResetCause::ecc ? "RAS error" : "user trigger");
  post_smi_event(gpu_id, SmiEvent::pre_reset, text);
  post_event(
      {.kind = DeviceEvent::Kind::reset, .gpu_id = gpu_id, .code = static_cast<uint32_t>(cause)});
  set_hung(gpu_id, false);
  post_smi_event(gpu_id, SmiEvent::post_reset, text);
}

void LiveState::post_smi_event(uint32_t gpu_id, SmiEvent type, std::string_view text) {
  DeviceEvent event{.gpu_id = gpu_id, .code = static_cast<uint32_t>(type)};
  text.copy(event.text, sizeof event.text - 1);
  post_event(event);
}

void LiveState::set_hung(uint32_t gpu_id, bool hung) {
  shared_->hung[gpu_id % kGpuIdLimit] = hung;
  wake_waiters();
}

bool LiveState::is_hung(uint32_t gpu_id) const { return shared_->hung[gpu_id % kGpuIdLimit]; }

void LiveState::post_event(const DeviceEvent& event) {
  const uint64_t number = shared_->event_count++;
  Shared::EventCell& cell = shared_->events[number % kEventRingSize];
  cell.position = 0;
  std::ranges::copy(std::bit_cast<EventWords>(event), cell.arguments.begin());
  cell.position = number + 1;
  wake_waiters();
}

uint64_t LiveState::get_event_cursor() const { return shared_->event_count; }

std::vector<DeviceEvent> LiveState::read_events(uint64_t& cursor) const {
  std::vector<DeviceEvent> events;
  const uint64_t end = shared_->event_count;
  if (end - cursor > kEventRingSize) cursor = end - kEventRingSize;
  // An incomplete cell is retried by the next call, unless a later cell is complete, because its
  // writer may have died.
  for (uint64_t number = cursor; number != end; ++number) {
    const Shared::EventCell& cell = shared_->events[number % kEventRingSize];
    if (cell.position != number + 1) continue;
    EventWords arguments;
    std::ranges::copy(cell.arguments, arguments.begin());
    if (cell.position != number + 1) continue;
    events.push_back(std::bit_cast<DeviceEvent>(arguments));
    events.back().text[sizeof(DeviceEvent::text) - 1] = '\0';
    cursor = number + 1;
  }
  return events;
}

uint32_t LiveState::get_change_count() const { return shared_->change_count; }

void LiveState::wait_for_change(uint32_t seen_count, std::chrono::milliseconds timeout) const {
  wait_on_futex(shared_->change_count, seen_count, timeout);
}

void LiveState::wake_waiters() { increment_and_wake_futex(shared_->change_count); }

}  // namespace kfdsim
