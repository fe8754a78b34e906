#include "sim/exec/executor.h"

#include <elf.h>
#include <sys/mman.h>

#include <algorithm>

#include "common/files.h"
#include "sim/compute/dispatch.h"
#include "sim/compute/worker_pool.h"
#include "sim/support/clock.h"

namespace kfdsim::sim {
namespace {

using Unit = ComputeModel::ComputeUnit;

// Workgroups may go to any CU, so the smallest decides what they can have.
uint32_t get_smallest(const ComputeModel& model, uint32_t Unit::* field) {
  return std::ranges::min(model.compute_units, {}, field).*field;
}

GpuSpec make_gpu_spec(const ComputeModel& model) {
  const isa::Target* target = isa::find_target(model.gfx_target_version);
  if (target == nullptr)
    throw_error(
        "the instruction set of gfx_target_version {} is not simulated; set instruction_set to a "
        "target that 'kfdsim coverage' lists",
        model.gfx_target_version);
  // Only wave slots limit how many workgroups are resident.
  return {.gfx_major = target->generation,
          .target = target,
          .cu_count = static_cast<uint32_t>(model.compute_units.size()),
          .shader_engines = std::max(model.engines_per_xcd, 1U),
          .arrays_per_engine = 1,
          .waves_per_cu = get_smallest(model, &Unit::wave_slots),
          .vgpr_bytes_per_cu = INT32_MAX,
          .lds_bytes = INT32_MAX,
          .num_xcc = std::max(model.xcds, 1U)};
}

std::unique_ptr<void, Unmap> reserve_memory(uint64_t bytes) {
  void* pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw_system_error("cannot reserve the GPU's {} bytes of memory", bytes);
  return {pages, Unmap{bytes}};
}

}  // namespace

Executor::Executor(ComputeModel model)
    : model_(std::move(model)),
      spec_(make_gpu_spec(model_)),
      pages_(reserve_memory(model_.memory_bytes)),
      memory_({0, model_.memory_bytes, static_cast<std::byte*>(pages_.get()), true}),
      device_(spec_, memory_, [](uint32_t) {}) {
  if (model_.programs.empty()) throw_error("the config has no vm.programs to run");
  for (const ComputeModel::Program& program : model_.programs) {
    load_program(program);
    for (const ComputeModel::Dispatch& dispatch : program.dispatches) make_launch(dispatch);
  }
}

std::span<std::byte> Executor::get_memory_range(uint64_t address, uint64_t bytes,
                                                const Location& location) const {
  if (address > model_.memory_bytes || bytes > model_.memory_bytes - address) {
    throw_error_at(location,
                   "{} bytes at {:#x} do not fit in the GPU's memory, which ends at {:#x}", bytes,
                   address, model_.memory_bytes);
  }
  return {static_cast<std::byte*>(pages_.get()) + address, bytes};
}

void Executor::load_program(const ComputeModel::Program& program) const {
  const auto file = try_read_file(program.path);
  if (!file)
    throw_error_at(program.stated_at, "cannot read {}: {}", program.path,
                   std::strerror(file.error()));
  const auto get_file_range = [&](uint64_t offset, uint64_t bytes) {
    if (offset > file->size() || bytes > file->size() - offset)
      throw_error_at(program.stated_at, "{} is truncated", program.path);
    return std::as_bytes(std::span(*file)).subspan(offset, bytes);
  };
  const auto copy_to_memory = [&](uint64_t address, std::span<const std::byte> bytes) {
    std::ranges::copy(
        bytes,
        get_memory_range(program.base_address + address, bytes.size(), program.stated_at).begin());
  };
  if (!file->starts_with(ELFMAG)) return copy_to_memory(0, get_file_range(0, file->size()));

  Elf64_Ehdr header;
  std::memcpy(&header, get_file_range(0, sizeof header).data(), sizeof header);
  if (header.e_machine != EM_AMDGPU || header.e_phnum == 0) {
    throw_error_at(
        program.stated_at,
        "{} is no linked AMD GPU code object; link it with ld.lld -shared, or give its bare .text",
        program.path);
  }
  for (uint32_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment;
    std::memcpy(&segment,
                get_file_range(header.e_phoff + i * sizeof segment, sizeof segment).data(),
                sizeof segment);
    if (segment.p_type == PT_LOAD)
      copy_to_memory(segment.p_vaddr, get_file_range(segment.p_offset, segment.p_filesz));
  }
}

Launch Executor::make_launch(const ComputeModel::Dispatch& dispatch) const {
  const uint32_t lanes = spec_.gfx_major >= 10 && model_.wave_lanes == 32 ? 32 : 64;
  const auto check_limit = [&](const char* key, uint32_t requested, uint32_t maximum) {
    if (requested > maximum)
      throw_error_at(dispatch.stated_at, "{} is {}, and a CU of this GPU allows {}", key, requested,
                     maximum);
  };
  check_limit("wfs_per_workgroup", dispatch.waves_per_workgroup,
              std::min<uint32_t>(spec_.waves_per_cu, Launch::kMaxWorkgroupItems / lanes));
  check_limit("sgprs_per_wf", dispatch.sgprs_per_wave, get_smallest(model_, &Unit::sgprs_per_wave));
  check_limit("vgprs_per_wf", dispatch.vgprs_per_wave, get_smallest(model_, &Unit::vgprs_per_wave));
  get_memory_range(dispatch.entry_address, 4, dispatch.stated_at);
  constexpr uint32_t kKeepDenormals = 0xf << 16, kDx10Clamp = 1 << 21, kIeee = 1 << 23,
                     kWorkgroupIdInSgpr = 1 << 7;
  const uint32_t items = dispatch.waves_per_workgroup * lanes;
  return {.grid_size = {uint64_t{dispatch.workgroups} * items, 1, 1},
          .workgroup_size = {items, 1, 1},
          .code_address = dispatch.entry_address,
          .resources1 = kKeepDenormals | kDx10Clamp | kIeee,
          .resources2 = kWorkgroupIdInSgpr,
          .lanes = lanes,
          .lds_bytes = get_smallest(model_, &Unit::lds_bytes),
          .counts = true,
          .quantum = model_.mode == ExecMode::clocked
                         ? 1
                         : get_smallest(model_, &Unit::functional_quantum)};
}

Executor::Result Executor::run_functional(const Launch& launch, uint64_t start_tick) {
  WorkerPool workers(model_.threads);
  const auto dispatch = std::make_shared<Dispatch>(device_, launch, workers.get_thread_count());
  for (bool finished = false;;) {
    const Counts counts = dispatch->sum_counts();
    const uint64_t tick = start_tick + counts[Count::instructions];
    if (model_.max_ticks != 0 && tick > model_.max_ticks) throw TickLimitExceeded{};
    if (finished) return {counts, tick};
    workers.offer_dispatch(dispatch);
    if (!dispatch->run_time_slice(false)) std::this_thread::yield();
    finished = dispatch->is_finished();
  }
}

void Executor::run_programs(
    const std::function<void(const ComputeModel::Program&, const Result&)>& report) {
  // The command processor reads a packet from memory once its queue has capacity for it.
  const uint64_t fetch_ticks =
      2 *
      std::ranges::min(model_.compute_units, {}, &Unit::memory_latency_ticks).memory_latency_ticks;
  std::vector<uint64_t> end_ticks;
  for (const ComputeModel::Program& program : model_.programs) {
    for (const ComputeModel::Dispatch& dispatch : program.dispatches) {
      const size_t queue_capacity = model_.max_queued_packets;
      const uint64_t now = end_ticks.empty() ? 0 : end_ticks.back();
      const uint64_t fetched =
          fetch_ticks + (queue_capacity != 0 && end_ticks.size() >= queue_capacity
                             ? end_ticks[end_ticks.size() - queue_capacity]
                             : 0);
      try {
        const uint64_t start_ns = read_clock_ns();
        Result result =
            model_.mode == ExecMode::clocked
                ? run_clocked(device_, model_, make_launch(dispatch), std::max(now, fetched))
                : run_functional(make_launch(dispatch), now);
        result.counts[Count::busy_ns] = read_clock_ns() - start_ns;
        end_ticks.push_back(result.end_tick);
        report(program, result);
      } catch (const TickLimitExceeded&) {
        throw_error_at(dispatch.stated_at, "the dispatch did not finish within max_ticks={}",
                       model_.max_ticks);
      } catch (const WaveError& error) {
        throw_error_at(dispatch.stated_at, "{}", error.reason);
      } catch (const MemoryFault& fault) {
        throw_error_at(dispatch.stated_at, "{}: memory fault at {:#x}",
                       fault.instruction_description, fault.address);
      }
    }
  }
}

}  // namespace kfdsim::sim
