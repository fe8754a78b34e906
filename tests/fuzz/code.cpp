// Code objects and bare instructions: loaded, searched for symbols, decoded, translated and run.
// The last two bytes pick the instruction set, the wave's size and the mode.
#include <sys/mman.h>

#include <format>

#include "common/files.h"
#include "sim/compute/symbols.h"
#include "sim/exec/executor.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kfdsim;
  constexpr uint64_t kMemoryBytes = 64 << 10;
  if (size < 2) return -1;
  const isa::Target& target = isa::kTargets[data[size - 2] % std::size(isa::kTargets)];
  const uint8_t choices = data[size - 1];
  const UniqueFd file(::memfd_create("program", MFD_CLOEXEC));
  // Zeros are instructions too, and running through all of memory would take most of the time.
  const std::vector<uint32_t> ends(4, target.generation >= 11 ? 0xbfb00000 : 0xbf810000);
  write_all(file.get(), {reinterpret_cast<const char*>(data), (size - 2) / 4 * 4});
  write_all(file.get(), {reinterpret_cast<const char*>(ends.data()), 4 * ends.size()});
  try {
    sim::Executor executor(
        {.gfx_target_version = target.versions[0].first,
         .wave_lanes = (choices & 1) != 0 ? 32U : 64U,
         .simds_per_cu = 2,
         .memory_bytes = kMemoryBytes,
         .compute_units = {{.wave_slots = 2, .lds_bytes = 4096, .functional_quantum = 16}},
         .threads = 1,
         .max_ticks = 200,
         .mode = (choices & 2) != 0 ? ExecMode::clocked : ExecMode::functional,
         .programs = {{.path = std::format("/proc/self/fd/{}", file.get()),
                       .dispatches = {{.workgroups = 1, .waves_per_workgroup = 2}}}}});
    sim::symbolize_address(
        sim::GpuMemory({0, kMemoryBytes, executor.get_memory_range(0, kMemoryBytes).data()}),
        0x300);
    executor.run_programs([](const auto&, const auto&) {});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
