#include "control/commands.h"

#include <algorithm>
#include <format>

#include "common/text.h"
#include "control/attribute_writes.h"
#include "control/faults.h"
#include "generator/generator.h"
#include "generator/sysfs/overrides.h"

namespace kfdsim {
namespace {

using Arguments = std::span<const std::string>;

size_t parse_card_index(const Machine& machine, const std::string& argument) {
  for (size_t i = 0; i < machine.cards.size(); ++i) {
    if (argument == std::to_string(i) || argument == machine.cards[i]->pci_address) return i;
  }
  throw_error("unknown GPU '{}'; the machine has {}, numbered from 0 or named by PCI address",
              argument, format_count(machine.cards.size(), "card"));
}

size_t parse_plugged_card_index(const Machine& machine, const std::string& argument) {
  const size_t index = parse_card_index(machine, argument);
  if (machine.cards[index]->unplugged) {
    throw_no_effect("GPU {0} is unplugged; run 'replug {0}' first", index);
  }
  return index;
}

// The optional argument at `index`, which defaults to 1.
uint64_t parse_positive_argument(Arguments arguments, size_t index, std::string_view name) {
  const auto number = index < arguments.size() ? parse_number(arguments[index]) : 1;
  if (!number) throw_error("{} '{}' is not a number", name, arguments[index]);
  if (*number == 0) throw_no_effect("{} is 0; give 1 or more, or omit it", name);
  return *number;
}

Change parse_set(const Machine&, Arguments arguments) {
  return {.edits = parse_settings(arguments),
          .idle_requirement = IdleRequirement::if_hardware_changes};
}

Change parse_file(const Machine& machine, Arguments arguments) {
  return make_content_change(resolve_parent_links(generate_tree(machine), arguments[0]),
                             arguments[1] + '\n');
}

Change parse_remove(const Machine& machine, Arguments arguments) {
  return make_file_removal(machine, arguments[0]);
}

Change parse_fail_file(const Machine& machine, Arguments arguments) {
  return make_file_fault(machine, arguments[0], arguments[1], arguments[2]);
}

Change parse_write(const Machine& machine, Arguments arguments) {
  const Tree tree = generate_tree(machine);
  const std::string& path = arguments[0];
  const Tree* file = tree.follow_links(path);
  if (file == nullptr) throw_error("the machine has no file {}{}", path, suggest_path(tree, path));
  if (!file->is_file()) throw_error("{} is not a regular file", path);
  if ((file->mode & 0222) == 0) throw_error("{} is read-only; 'file' replaces its content", path);
  return parse_attribute_write(machine, tree.resolve_links(path), arguments[1]);
}

template <bool kSuspended>
Change parse_suspend(const Machine& machine, Arguments arguments) {
  const size_t index = kSuspended ? parse_plugged_card_index(machine, arguments[0])
                                  : parse_card_index(machine, arguments[0]);
  return {{make_card_edit(index, key::suspended, kSuspended)}};
}

template <bool kUnplugged>
Change parse_unplug(const Machine& machine, Arguments arguments) {
  return {{make_card_edit(parse_card_index(machine, arguments[0]), key::unplugged, kUnplugged)}};
}

Change parse_hang(const Machine& machine, Arguments arguments) {
  return make_event_change(machine, parse_plugged_card_index(machine, arguments[0]),
                           [](LiveState& live, uint32_t gpu_id) { live.set_hung(gpu_id, true); });
}

Change parse_reset(const Machine& machine, Arguments arguments) {
  return make_reset_change(machine, parse_plugged_card_index(machine, arguments[0]),
                           ResetCause::hang);
}

Change parse_ecc(const Machine& machine, Arguments arguments) {
  const size_t index = parse_plugged_card_index(machine, arguments[0]);
  const Card& card = *machine.cards[index];
  const bool is_fatal = arguments[1] == "uncorrectable";
  if (!is_fatal && arguments[1] != "correctable") {
    throw_error("unknown KIND '{}'; expected correctable or uncorrectable", arguments[1]);
  }
  const uint64_t count = parse_positive_argument(arguments, 2, "COUNT");
  if (!card.memory_ecc) throw_error("GPU {} has no ECC memory; see its memory_ecc setting", index);
  if (!is_fatal)
    return {{make_card_edit(index, key::ecc_correctable, card.ecc_correctable + count)}};
  Change change = make_reset_change(machine, index, ResetCause::ecc);
  change.edits = {make_card_edit(index, key::ecc_uncorrectable, card.ecc_uncorrectable + count)};
  return change;
}

Change parse_throttle(const Machine& machine, Arguments arguments) {
  const std::string payload = std::format("{:x}:1", parse_positive_argument(arguments, 1, "MASK"));
  return make_event_change(machine, parse_plugged_card_index(machine, arguments[0]),
                           [payload](LiveState& live, uint32_t gpu_id) {
                             live.post_smi_event(gpu_id, SmiEvent::thermal_throttle, payload);
                           });
}

Change parse_partition(const Machine& machine, Arguments arguments) {
  return make_partition_change(machine, parse_card_index(machine, arguments[0]), arguments[1]);
}

Change parse_reload(const Machine&, Arguments) {
  return {.reloads_driver = true, .idle_requirement = IdleRequirement::always};
}

Change parse_fail_ioctl(const Machine& machine, Arguments arguments) {
  return make_ioctl_fault(machine, arguments[0], arguments[1]);
}

Change parse_restore_ioctl(const Machine& machine, Arguments arguments) {
  return make_ioctl_restore(machine, arguments[0]);
}

Change parse_ping(const Machine&, Arguments) { return {}; }

struct Verb {
  std::string_view name;
  // Also defines the number of arguments: [these] are optional, and ... allows more.
  std::string_view usage;
  std::string_view summary;
  Change (*parse)(const Machine&, Arguments);
};

constexpr Verb kVerbs[] = {
    {"set", "KEY=VALUE...", "Change config values, such as gpus[0].temp_junction_c=105", parse_set},
    {"file", "PATH TEXT", "Replace or create a file with a line of text", parse_file},
    {"remove", "PATH", "Remove a file or directory", parse_remove},
    {"fail-file", "PATH OPERATION ERRNO", "Make stat, access, open, read or write fail",
     parse_fail_file},
    {"write", "PATH TEXT", "Write to a sysfs attribute, with the driver's checks", parse_write},
    {"suspend", "GPU", "Runtime-suspend a card", parse_suspend<true>},
    {"resume", "GPU", "Resume a suspended card", parse_suspend<false>},
    {"unplug", "GPU", "Remove a card", parse_unplug<true>},
    {"replug", "GPU", "Add a removed card again", parse_unplug<false>},
    {"hang", "GPU", "Stop a card's queues until it is reset", parse_hang},
    {"reset", "GPU", "Reset a card, which kills its queues", parse_reset},
    {"ecc", "GPU KIND [COUNT]", "Count correctable errors, or uncorrectable ones and reset",
     parse_ecc},
    {"throttle", "GPU [MASK]", "Send a thermal throttling event", parse_throttle},
    {"partition", "GPU MODE", "Switch to spx, dpx, tpx, qpx or cpx", parse_partition},
    {"reload", "", "Reload the driver, which applies a requested memory partition", parse_reload},
    {"fail-ioctl", "NAME ERRNO", "Make an ioctl such as CREATE_QUEUE fail", parse_fail_ioctl},
    {"restore-ioctl", "NAME", "Remove the fault on an ioctl", parse_restore_ioctl},
    {"ping", "", "Change nothing, but fail unless the machine responds", parse_ping},
};

bool accepts_argument_count(const Verb& verb, size_t count) {
  const size_t max_count = split_tokens(verb.usage).size();
  const size_t min_count = max_count - std::ranges::count(verb.usage, '[');
  return count >= min_count && (count <= max_count || verb.usage.ends_with("..."));
}

}  // namespace

Change parse_command(const Machine& machine, std::span<const std::string> arguments) {
  if (arguments.empty()) throw_error("no ctl command was given; see 'kfdsim ctl --help'");
  const auto* verb = std::ranges::find(kVerbs, arguments[0], &Verb::name);
  if (verb == std::end(kVerbs)) {
    throw_error("unknown ctl command '{}'{}", arguments[0],
                format_suggestion(arguments[0], list_command_names()));
  }
  if (!accepts_argument_count(*verb, arguments.size() - 1))
    throw_error("usage: {} {}", verb->name, verb->usage);
  return verb->parse(machine, arguments.subspan(1));
}

std::vector<std::string> list_command_names() {
  std::vector<std::string> names;
  for (const Verb& verb : kVerbs) names.emplace_back(verb.name);
  return names;
}

std::string format_command_summary() {
  std::string summary;
  for (const Verb& verb : kVerbs) {
    summary +=
        std::format("  {:32}{}\n", std::format("{} {}", verb.name, verb.usage), verb.summary);
  }
  return summary;
}

}  // namespace kfdsim
