
#include <cstring>
#include <filesystem>
#include <format>
#include <print>

#include "cli/machine_argument.h"
#include "cli/progress.h"
#include "common/files.h"
#include "common/output_guard.h"
#include "common/text.h"
#include "generator/config/value.h"
#include "launcher/run.h"
#include "sim/compute/symbols.h"
#include "sim/counters/counter_log.h"
#include "sim/exec/executor.h"

namespace kfdsim::cli {
namespace {

template <typename T>
std::string format_elements(std::span<const std::byte> bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return format_list(values, " ");
}

struct ElementType {
  std::string_view name;
  size_t bytes;
  std::string (*print)(std::span<const std::byte>);
};
constexpr ElementType kElementTypes[] = {
    {"u8", 1, format_elements<uint8_t>},   {"u16", 2, format_elements<uint16_t>},
    {"u32", 4, format_elements<uint32_t>}, {"u64", 8, format_elements<uint64_t>},
    {"i32", 4, format_elements<int32_t>},  {"i64", 8, format_elements<int64_t>},
    {"f32", 4, format_elements<float>},    {"f64", 8, format_elements<double>}};

// ADDRESS:COUNT, and whatever follows another colon.
struct MemoryRange {
  MemoryRange(const char* option, const std::string& text, const char* form) : where{option} {
    const std::vector<std::string_view> parts = split_string(text, ':');
    const auto start = parts.size() >= 2 ? parse_number(parts[0]) : std::nullopt,
               size = start ? parse_number(parts[1]) : std::nullopt;
    if (!size || *size > kMaxInputBytes)
      throw_error_at(where, "'{}' is not {}, with a count up to {}", text, form, kMaxInputBytes);
    address = *start;
    count = *size;
    if (parts.size() > 2) rest = text.substr(parts[0].size() + parts[1].size() + 2);
  }

  Location where;
  uint64_t address, count;
  std::string rest;
};

struct Exec {
  MachineArgument machine{.runs_programs = true};
  std::vector<std::string> dumps, saves;
  std::string counters_file;

  void declare_arguments(Arguments& arguments) {
    machine.declare_arguments(arguments);
    arguments.add_list(
        "--dump", dumps,
        "ADDRESS:COUNT[:TYPE]: print memory afterwards, as u32 or u8, u16, u64, i32, "
        "i64, f32, f64");
    arguments.add_list("--save", saves, "ADDRESS:BYTES:FILE: write memory to a file afterwards");
    arguments
        .add_optional(
            "--counters", counters_file,
            "Write each dispatch's counts to this file: JSON if it ends in .json, or else CSV")
        .mark_output(kCountersOutput);
    arguments.add_implied_files = [this](CommandFiles& files) {
      for (const std::string& text : saves) {
        const MemoryRange range("--save", text, "ADDRESS:BYTES:FILE");
        if (range.rest != "-") files.outputs.push_back({"--save", range.rest, &kUncheckedOutput});
      }
    };
  }

  // Checked before the run, and done after it.
  std::vector<std::function<void()>> prepare_output_actions(const sim::Executor& executor) const {
    std::vector<std::function<void()>> actions;
    for (const std::string& text : dumps) {
      const MemoryRange range("--dump", text, "ADDRESS:COUNT[:TYPE]");
      const auto* type = std::ranges::find(
          kElementTypes, range.rest.empty() ? "u32" : std::string_view(range.rest),
          &ElementType::name);
      if (type == std::end(kElementTypes))
        throw_error_at(range.where, "no type is called '{}'; see 'kfdsim exec --help'", range.rest);
      const auto bytes =
          executor.get_memory_range(range.address, range.count * type->bytes, range.where);
      actions.emplace_back([=] { std::print("{:#x}: {}\n", range.address, type->print(bytes)); });
    }
    for (const std::string& text : saves) {
      const MemoryRange range("--save", text, "ADDRESS:BYTES:FILE");
      if (range.rest.empty()) throw_error_at(range.where, "'{}' names no file", text);
      const auto bytes = executor.get_memory_range(range.address, range.count, range.where);
      actions.emplace_back([=] {
        write_file_atomically(range.rest, {reinterpret_cast<char*>(bytes.data()), bytes.size()});
      });
    }
    return actions;
  }

  int run_command() const {
    Value resolved;
    const Machine loaded = machine.load_machine(resolved);
    const ComputeModel model = build_compute_model(loaded, resolved);
    if (model.max_queued_packets != 0 && model.mode == ExecMode::functional) {
      print_warning(
          "max_queued_packets only changes when packets are fetched, and so matters only with "
          "exec_mode clocked");
    }
    if (model.threads > 1 && model.mode == ExecMode::clocked)
      print_warning("exec_mode clocked uses one thread, whatever num_threads says");
    for (const ComputeModel::Program& program : model.programs) check_input(program.path);
    sim::Executor executor(model);
    const auto output_actions = prepare_output_actions(executor);
    if (!counters_file.empty()) start_counters_file(counters_file);
    std::string summary;
    try {
      const Progress progress("running the programs");
      executor.run_programs([&](const ComputeModel::Program& program,
                                const sim::Executor::Result& result) {
        const std::string name = sim::sanitize_name(std::filesystem::path(program.path).filename());
        summary += std::format("{}: {} waves, {} instructions, ended at tick {}\n", name,
                               result.counts[sim::Count::waves],
                               result.counts[sim::Count::instructions], result.end_tick);
        if (!counters_file.empty())
          sim::log_counts(counters_file.c_str(), 0, 0, name, result.counts);
      });
    } catch (const Error& error) {
      std::print("{}", summary);
      print_warning(error.what());
      return 1;
    }
    std::print("{}", summary);
    for (const auto& inspect : output_actions) inspect();
    return 0;
  }
};

const Registration kExec(
    {"exec", "Run a config's own vm.programs, with no ROCm",
     "  kfdsim exec squares.yaml --dump 0x10000:8\n"
     "  kfdsim exec squares.yaml --set exec_mode=clocked --save 0x10000:1024:out.bin",
     declare_arguments<Exec>});

}  // namespace
}  // namespace kfdsim::cli
