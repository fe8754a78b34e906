#include "sim/compute/wave_trace.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <format>

#include "sim/compute/symbols.h"
#include "sim/compute/translate/translate.h"
#include "sim/support/report.h"
#include "sim/support/settings.h"

namespace kfdsim::sim {
namespace {

// Any quantum makes each instruction a block. This one interleaves waves about as often as none.
constexpr uint32_t kTracedQuantum = 2048;

// KERNEL[:WORKGROUP]. The kernel's name may itself contain "::".
struct WaveSelection {
  std::string_view kernel;
  uint64_t workgroup = 0;
  std::atomic<bool> has_matched = false;

  explicit WaveSelection(std::string_view text) : kernel(text) {
    const size_t colon = text.rfind(':');
    if (colon == std::string_view::npos) return;
    uint64_t index = 0;
    const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), index);
    if (error != std::errc() || end != text.end()) return;
    kernel = text.substr(0, colon);
    workgroup = index;
  }
  WaveSelection(const WaveSelection&) = delete;
  ~WaveSelection() {
    if (has_matched) return;
    log_formatted_warning(
        "--trace-wave: no dispatch had a workgroup {} and a kernel name that contains '{}'; "
        "--counters lists the dispatches",
        workgroup, kernel);
  }
};

std::string format_register_name(isa::Operand operand) {
  switch (operand) {
    case isa::kVcc: return "vcc_lo";
    case isa::kVcc + 1: return "vcc_hi";
    case isa::kExec: return "exec_lo";
    case isa::kExec + 1: return "exec_hi";
    case isa::kM0: return "m0";
    case isa::kScc: return "scc";
    default: break;
  }
  if (operand >= isa::kFirstAgpr) return std::format("a{}", operand - isa::kFirstAgpr);
  if (operand >= isa::kFirstVgpr) return std::format("v{}", operand - isa::kFirstVgpr);
  if (operand >= isa::kFirstTtmp) return std::format("ttmp{}", operand - isa::kFirstTtmp);
  return std::format("s{}", operand);
}

// A run of equal lanes is written VALUE*COUNT.
std::string format_lanes(std::span<const uint32_t> lanes) {
  std::string text;
  for (auto first = lanes.begin(); first != lanes.end();) {
    const auto last = std::find_if(first, lanes.end(), [&](uint32_t x) { return x != *first; });
    text += std::format("{}{:x}", text.empty() ? "" : " ", *first);
    if (last - first > 1) text += std::format("*{}", last - first);
    first = last;
  }
  return text;
}

}  // namespace

void select_traced_workgroup(const GpuContext& gpu, Launch& launch) {
  if (get_settings().traced_wave[0] == '\0') return;
  static WaveSelection selection(get_settings().traced_wave);
  if (selection.workgroup >= launch.count_all_workgroups()) return;
  const std::string kernel = symbolize_address(gpu.memory, launch.code_address).function;
  if (!kernel.contains(selection.kernel)) return;
  selection.has_matched = true;
  launch.traced_workgroup = selection.workgroup;
  launch.quantum = kTracedQuantum;
  log_formatted_warning("wave 0 of workgroup {} of {}, at {:#x}", selection.workgroup, kernel,
                        launch.code_address);
}

InstructionTrace::InstructionTrace(const GpuContext& gpu, const Wave& wave) : wave_(wave) {
  const isa::Target& target = *gpu.spec.target;
  const CodeLocation location = symbolize_address(gpu.memory, wave.pc);
  const bool has_symbol = !location.function.starts_with("0x");
  line_ = std::format("{:#06x} {}", has_symbol ? location.offset : wave.pc,
                      format_instruction_at(target, gpu.memory, wave.pc));
  const auto decoded = decode_instruction_at(target, gpu.memory, wave.pc);
  if (!decoded) return;
  const auto add_instruction = [&](const isa::Instruction& instruction) {
    const isa::RegisterUsage usage = get_register_usage(target, instruction, wave.get_lane_count());
    append_registers(usage.reads);
    written_.append_range(usage.writes);
  };
  add_instruction(decoded->instruction);
  if (!decoded->dual) return;
  line_ += std::format(" :: {}", decoded->dual->get_info().mnemonic);
  add_instruction(*decoded->dual);
}

InstructionTrace::~InstructionTrace() { log_warning(line_); }

void InstructionTrace::record_results() {
  if (!written_.empty()) line_ += " ->";
  append_registers(written_);
}

void InstructionTrace::append_registers(const std::vector<isa::RegisterRange>& ranges) {
  for (const auto [first, count] : ranges) {
    for (isa::Operand operand = first; operand < first + count; ++operand) {
      line_ += std::format(" {}=", format_register_name(operand));
      if (isa::is_vector(first)) {
        const uint32_t* lanes = wave_.vectors[operand - isa::kFirstVgpr].lanes;
        line_ += std::format("[{}]", format_lanes({lanes, wave_.get_lane_count()}));
      } else {
        line_ += std::format("{:x}", wave_.scalars[operand]);
      }
    }
  }
}

}  // namespace kfdsim::sim
