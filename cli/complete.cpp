#include <algorithm>
#include <print>
#include <span>

#include "cli/command.h"
#include "common/error.h"
#include "common/text.h"

namespace kfdsim::cli {
namespace {

std::vector<std::string> list_values(const Argument& argument) {
  return argument.suggest != nullptr ? argument.suggest() : argument.choices;
}

const Argument* find_option(const Arguments& arguments, std::string_view name) {
  const auto found = std::ranges::find_if(arguments.declared, [&](const Argument& argument) {
    return !argument.is_positional() &&
           std::ranges::count(split_string(argument.name, ','), name) != 0;
  });
  return found == arguments.declared.end() ? nullptr : &*found;
}

// The candidates for the argument that follows `before`.
std::vector<std::string> list_completions(const Arguments& arguments,
                                          std::span<const std::string> before, bool is_option) {
  size_t positionals = 0;
  for (size_t i = 0; i < before.size(); ++i) {
    if (before[i] == "--") return {};
    const Argument* option = find_option(arguments, before[i]);
    if (option == nullptr) ++positionals;
    if (option != nullptr && !option->is_flag() && ++i == before.size())
      return list_values(*option);
  }
  std::vector<std::string> options = {"--help"};
  for (const Argument& argument : arguments.declared) {
    if (!argument.is_positional()) {
      options.emplace_back(split_string(argument.name, ',').back());
    } else if (!is_option && positionals-- == 0) {
      return list_values(argument);
    }
  }
  return is_option ? options : std::vector<std::string>();
}

struct Complete {
  std::vector<std::string> typed;

  void declare_arguments(Arguments& arguments) { arguments.add_trailing_list(typed); }

  int run_command() const {
    if (typed.empty())
      throw_error("give the command line after '--'; its last argument is completed");
    std::vector<std::string> candidates;
    if (typed.size() == 1) {
      for (const auto& [name, command] : get_commands()) {
        if (!command.hidden) candidates.push_back(name);
      }
    } else if (const auto command = get_commands().find(typed[0]);
               command != get_commands().end()) {
      Arguments arguments;
      command->second.declare_arguments(arguments);
      candidates = list_completions(arguments, std::span(typed).subspan(1, typed.size() - 2),
                                    typed.back().starts_with('-'));
    }
    for (const std::string& candidate : candidates) {
      if (candidate.starts_with(typed.back())) std::print("{}\n", candidate);
    }
    return 0;
  }
};

const Registration kComplete({.name = "complete",
                              .summary = "List the completions of the last argument, for the shell",
                              .examples = "  kfdsim complete -- run mi3",
                              .declare_arguments = declare_arguments<Complete>,
                              .hidden = true});

}  // namespace
}  // namespace kfdsim::cli
