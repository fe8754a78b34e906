// The `live` section of a config: its schedule and its ioctl faults.
#pragma once

#include <chrono>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "generator/load/edit.h"
#include "schemas/machine.h"

namespace kfdsim {

struct ScheduledCommand {
  std::chrono::milliseconds delay;  // from the machine's start
  std::vector<std::string> arguments;
};

// Sorted by delay.
std::deque<ScheduledCommand> parse_schedule(const Machine& machine);

// Validates the schedule with a dry run. Call it before starting a server, which has no standard
// error. Throws for an invalid command, and prints a warning for each entry that injects nothing.
void check_live_config(const Machine& machine);

// change_machine() for a running machine. Throws NoEffectError if `edits` change the schedule,
// which is read only at the start, or add an ioctl fault that cannot occur.
Machine apply_live_edits(const Machine& machine, std::span<const Edit> edits);

}  // namespace kfdsim
