#include "control/live_config.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "control/commands.h"
#include "control/faults.h"
#include "generator/generator.h"

namespace kfdsim {
namespace {

// Single or double quotes group an argument.
std::vector<std::string> split_command_line(const std::string& line) {
  std::vector<std::string> arguments;
  std::istringstream stream(line);
  for (std::string argument;
       stream >> std::ws >> std::quoted(argument, stream.peek() == '\'' ? '\'' : '"');) {
    arguments.push_back(argument);
  }
  return arguments;
}

}  // namespace

std::deque<ScheduledCommand> parse_schedule(const Machine& machine) {
  std::deque<ScheduledCommand> schedule;
  for (const auto& entry : machine.live->schedule) {
    schedule.push_back(
        {std::chrono::milliseconds(entry->after_ms), split_command_line(entry->ctl)});
  }
  std::ranges::stable_sort(schedule, {}, &ScheduledCommand::delay);
  return schedule;
}

void check_live_config(const Machine& machine) {
  for (const auto& fault : machine.live->ioctl_faults) {
    try {
      check_ioctl_fault(machine, fault->name, fault->error);
    } catch (const NoEffectError& error) {
      print_warning(std::format("live.ioctl_faults: an entry has no effect: {}", error.what()));
    }
  }
  if (machine.live->schedule.empty()) return;
  Machine current = machine;
  for (const ScheduledCommand& command : parse_schedule(machine)) {
    const Location location = {std::format("live.schedule, after {} ms", command.delay.count())};
    try {
      current = apply_live_edits(current, parse_command(current, command.arguments).edits);
    } catch (const NoEffectError& error) {
      print_warning(std::format("{}: the entry has no effect: {}", location.file, error.what()));
    } catch (const std::exception& error) {
      throw Error(error.what(), location);
    }
  }
}

Machine apply_live_edits(const Machine& machine, std::span<const Edit> edits) {
  Machine changed = change_machine(machine, edits);
  const auto is_same_command = [](const auto& a, const auto& b) {
    return a->after_ms == b->after_ms && a->ctl == b->ctl;
  };
  if (!std::ranges::equal(changed.live->schedule, machine.live->schedule, is_same_command)) {
    throw_no_effect("live.schedule is read only when the machine starts; set it in the config");
  }
  for (const auto& fault : changed.live->ioctl_faults) {
    const auto is_same_fault = [&](const auto& old) {
      return old->name == fault->name && old->error == fault->error;
    };
    if (std::ranges::none_of(machine.live->ioctl_faults, is_same_fault)) {
      check_ioctl_fault(changed, fault->name, fault->error);
    }
  }
  return changed;
}

}  // namespace kfdsim
