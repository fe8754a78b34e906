// cli/ is the command line. Each subcommand is one file, which registers itself here.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "cli/outputs.h"

namespace kfdsim::cli {

inline constexpr const char* kProgramSummary = "AMD GPUs for machines that have none";

struct Argument {
  // In CLI11's syntax: "-o,--output" is an option and "DIR" is positional.
  std::string name;
  std::string help;
  std::variant<bool*, std::string*, std::vector<std::string>*> target;
  bool is_required = false;
  // If not empty, the only valid values.
  std::vector<std::string> choices;
  // Lists values for shell completion, where other values are valid too.
  std::vector<std::string> (*suggest)() = nullptr;
  // Set if the value can name a file that the command reads or writes.
  bool is_input = false;
  const OutputKind* output_kind = nullptr;

  Argument& mark_input() {
    is_input = true;
    return *this;
  }
  Argument& mark_output(const OutputKind& kind) {
    output_kind = &kind;
    return *this;
  }

  bool is_positional() const { return !name.starts_with('-'); }
  bool is_flag() const { return std::holds_alternative<bool*>(target); }
  bool is_list() const { return std::holds_alternative<std::vector<std::string>*>(target); }
};

// A subcommand's arguments, which define its parser, its manual section and its completions.
struct Arguments {
  std::vector<Argument> declared;
  std::vector<std::string>* after_dashes_target = nullptr;
  // Optional. Adds the files that are not the whole value of one argument.
  std::function<void(CommandFiles&)> add_implied_files;
  bool is_forced = false;

  void add_flag(const std::string& name, bool& target, const std::string& help) {
    declared.push_back({name, help, &target});
  }
  void add_force_flag() { add_flag("--force", is_forced, "Replace the output file if it exists"); }
  Argument& add_optional(const std::string& name, std::string& target, const std::string& help,
                         const std::vector<std::string>& choices = {}) {
    return declared.emplace_back(Argument{name, help, &target, false, choices});
  }
  Argument& add_required(const std::string& name, std::string& target, const std::string& help) {
    return declared.emplace_back(Argument{name, help, &target, true});
  }
  // An option that may be repeated, or all remaining positional arguments.
  Argument& add_list(const std::string& name, std::vector<std::string>& target,
                     const std::string& help) {
    return declared.emplace_back(Argument{name, help, &target});
  }
  // Everything after "--", unparsed: CLI11 would split an argument such as [1,2].
  void add_trailing_list(std::vector<std::string>& target) { after_dashes_target = &target; }
};

struct Command {
  const char* name;
  const char* summary;
  const char* examples;
  // Declares the arguments. The result runs the command after parsing, and returns its exit status.
  std::function<int()> (*declare_arguments)(Arguments&);
  int bad_input_status = 2;
  // Omitted from help; used by the build and by shell completion.
  bool hidden = false;
};

inline std::map<std::string, Command>& get_commands() {
  static std::map<std::string, Command> registered;
  return registered;
}

// A constant of this type adds a subcommand.
struct Registration {
  explicit Registration(const Command& command) { get_commands().emplace(command.name, command); }
};

// `Options` has declare_arguments(Arguments&) and run_command().
template <typename Options>
std::function<int()> declare_arguments(Arguments& arguments) {
  static Options options;
  options.declare_arguments(arguments);
  return [] { return options.run_command(); };
}

}  // namespace kfdsim::cli
