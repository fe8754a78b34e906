
#include <algorithm>
#include <format>

#include "cli/machine_argument.h"
#include "common/files.h"
#include "common/text.h"

namespace kfdsim::cli {
namespace {

constexpr std::string_view kDescription = R"(.SH DESCRIPTION
kfdsim shows programs the /sys/class/kfd, DRM and PCI trees of the amdgpu driver, and answers /dev/kfd
from a simulator, so that unmodified ROCm finds a GPU.
.PP
Results go to standard output, and all else to standard error.
.SH MACHINES
The options below go wherever a machine is named.
)";

constexpr std::string_view kClosing = R"(.SH EXIT STATUS
0 for success, 1 when diff, check or doctor finds something, and 2 for invalid input or an error.
run exits as its command does, and with 125 for a failure of its own.
.SH SEE ALSO
The manual is in share/doc/kfdsim of the installation.
)";

std::string escape_roff(std::string_view text) {
  std::string escaped;
  for (const std::string_view line : split_tokens(text, "\n")) {
    // Prevents roff from parsing the line as a request.
    escaped += "\\&";
    for (const char c : line) {
      escaped += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : std::string(1, c);
    }
    escaped += '\n';
  }
  return escaped;
}

std::string format_roff_block(std::string_view text) {
  return text.empty() ? "" : ".EX\n" + escape_roff(text) + ".EE\n";
}

std::string format_label(const Argument& argument) {
  std::string label = argument.name;
  if (!argument.choices.empty()) {
    label += std::format(" {}", format_list(argument.choices, "|"));
  } else if (!argument.is_positional() && !argument.is_flag()) {
    label += " VALUE";
  }
  return argument.is_list() ? label + "..." : label;
}

std::string format_manual_entry(const Argument& argument) {
  const std::string_view help = argument.help;
  const std::string_view first_line = help.substr(0, help.find('\n'));
  return ".TP\n.B\n" + escape_roff(format_label(argument)) + escape_roff(first_line) +
         format_roff_block(help.substr(first_line.size()));
}

std::string format_manual_section(const Command& command, const Arguments& described_above) {
  Arguments arguments;
  command.declare_arguments(arguments);
  std::string heading = command.name, entries;
  for (const Argument& argument : arguments.declared) {
    if (argument.is_positional() || argument.is_required) heading += " " + format_label(argument);
    if (std::ranges::count(described_above.declared, argument.name, &Argument::name) == 0) {
      entries += format_manual_entry(argument);
    }
  }
  return ".SS\n" + escape_roff(heading) + escape_roff(std::string(command.summary) + ".") +
         entries + ".PP\n" + format_roff_block(command.examples);
}

struct Manual {
  std::string output = "-";

  void declare_arguments(Arguments& arguments) {
    arguments.add_optional("-o,--output", output, "The file to write").mark_output(kManualOutput);
  }

  int run_command() const {
    std::string page = std::format(
        ".TH KFDSIM 1 \"\" \"kfdsim {}\"\n.nh\n.ad l\n.SH NAME\nkfdsim \\- {}\n"
        ".SH SYNOPSIS\n.B kfdsim\n.I command\n.RI [ argument ...]\n{}",
        KFDSIM_VERSION, kProgramSummary, kDescription);
    MachineArgument machine;
    Arguments machine_arguments;
    machine.declare_arguments(machine_arguments);
    for (const Argument& argument : machine_arguments.declared)
      page += format_manual_entry(argument);
    page += ".SH COMMANDS\n";
    for (const auto& [name, command] : get_commands()) {
      if (!command.hidden) page += format_manual_section(command, machine_arguments);
    }
    write_file_atomically(output, page.append(kClosing));
    return 0;
  }
};

const Registration kManual({.name = "manual",
                            .summary = "Write the man page",
                            .examples = "  kfdsim manual | man -l -",
                            .declare_arguments = declare_arguments<Manual>,
                            .hidden = true});

}  // namespace
}  // namespace kfdsim::cli
