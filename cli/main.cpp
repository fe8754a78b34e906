// The parser. No other file includes CLI11, whose header is slow to compile.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/command.h"
#include "common/error.h"
#include "common/text.h"

namespace kfdsim::cli {
namespace {

CLI::Option* add_target(CLI::App& app, const Argument& argument, bool* target) {
  return app.add_flag(argument.name, *target, argument.help);
}

template <typename Target>
CLI::Option* add_target(CLI::App& app, const Argument& argument, Target* target) {
  CLI::Option* option = app.add_option(argument.name, *target, argument.help);
  // A list would otherwise swallow the positional arguments after it.
  if (!argument.is_positional()) option->allow_extra_args(false);
  if (!argument.choices.empty())
    option->transform(CLI::IsMember(argument.choices, CLI::ignore_case));
  return option->required(argument.is_required);
}

// Returns how many of the program's arguments are left for CLI11.
int add_arguments(CLI::App& app, const Arguments& arguments, int argc, char** argv) {
  for (const Argument& argument : arguments.declared) {
    std::visit([&](auto* target) { add_target(app, argument, target); }, argument.target);
  }
  char** end = argv + argc;
  char** dashes = std::find(argv, end, std::string_view("--"));
  if (arguments.after_dashes_target == nullptr || dashes == end) return argc;
  arguments.after_dashes_target->assign(dashes + 1, end);
  return static_cast<int>(dashes - argv);
}

CommandFiles list_command_files(const Arguments& arguments) {
  CommandFiles files;
  for (const Argument& argument : arguments.declared) {
    if (!argument.is_input && argument.output_kind == nullptr) continue;
    const std::string& path = *std::get<std::string*>(argument.target);
    if (argument.is_input) {
      files.inputs.push_back(path);
    } else {
      files.outputs.push_back(
          {std::string(split_string(argument.name, ',').back()), path, argument.output_kind});
    }
  }
  if (arguments.add_implied_files) arguments.add_implied_files(files);
  return files;
}

int run_command_line(int argc, char** argv, const Command* chosen) {
  CLI::App app(kProgramSummary, "kfdsim");
  app.set_version_flag("--version", "kfdsim " KFDSIM_VERSION);
  app.footer(
      "Start with:\n  kfdsim run mi210 -- rocminfo\n  kfdsim doctor\n  kfdsim COMMAND --help");
  app.require_subcommand(1);
  Arguments arguments;
  std::function<int()> action;
  std::vector<std::string> names;
  for (const auto& [name, command] : get_commands()) {
    if (!command.hidden) names.push_back(name);
    if (chosen != nullptr && chosen != &command) continue;
    CLI::App* subcommand = app.add_subcommand(name, command.summary);
    subcommand->footer(std::string("Examples:\n") + command.examples);
    if (command.hidden) subcommand->group("");
    if (chosen == nullptr) continue;
    action = command.declare_arguments(arguments);
    argc = add_arguments(*subcommand, arguments, argc, argv);
  }
  if (chosen == nullptr && argc > 1 && argv[1][0] != '-') {
    throw_error("unknown command '{}'{}", argv[1], format_suggestion(argv[1], names));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw_error("{}; see 'kfdsim {}--help'", error.what(),
                chosen ? std::string(chosen->name) + " " : "");
  }
  if (!action) throw_error("the command must come first; see 'kfdsim --help'");
  guard_outputs(list_command_files(arguments), arguments.is_forced);
  const int status = action();
  if (std::fflush(stdout) != 0) throw_system_error("cannot write to standard output");
  return status;
}

}  // namespace
}  // namespace kfdsim::cli

int main(int argc, char** argv) {
  using kfdsim::cli::get_commands;
  const auto found = argc > 1 ? get_commands().find(argv[1]) : get_commands().end();
  const kfdsim::cli::Command* chosen = found == get_commands().end() ? nullptr : &found->second;
  try {
    return kfdsim::cli::run_command_line(argc, argv, chosen);
  } catch (const std::exception& error) {
    kfdsim::print_warning(error.what());
    return chosen != nullptr ? chosen->bad_input_status : 2;
  }
}
