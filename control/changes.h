// The effect of a `kfdsim ctl` command or of a write to a sysfs file on a running machine.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.h"
#include "common/tree.h"
#include "control/state/live_state.h"
#include "generator/load/edit.h"
#include "schemas/machine.h"

namespace kfdsim {

// When a change fails with EBUSY if a process has /dev/kfd open.
enum class IdleRequirement : uint8_t { none, if_hardware_changes, always };

struct Change {
  std::vector<Edit> edits;
  // Sends events to the clients, after the edits have taken effect.
  std::function<void(LiveState&)> notify_clients;
  // Applied by the next change that has `reloads_driver` set.
  std::vector<Edit> deferred_edits;
  bool reloads_driver = false;
  IdleRequirement idle_requirement = IdleRequirement::none;
  // Set for a file fault that the preloaded library cannot inject.
  bool requires_fuse = false;
};

// A well-formed command that would inject nothing.
class NoEffectError : public Error {
 public:
  using Error::Error;
};

template <typename... Args>
[[noreturn]] void throw_no_effect(std::format_string<Args...> format, Args&&... args) {
  throw NoEffectError(std::vformat(format.get(), std::make_format_args(args...)));
}

// A `files` entry for `resolve_links`, which is relative to the tree's root.
Value make_file_override(std::string_view real_path, const Faults& faults = {});
Change make_content_change(std::string_view real_path, std::string_view content,
                           const Faults& faults = {});
// `mode_name` is case-insensitive.
Change make_partition_change(const Machine& machine, size_t card_index, std::string_view mode_name);
// Calls `notify_node` with the gpu_id of each KFD node of a card.
Change make_event_change(const Machine& machine, size_t card_index,
                         const std::function<void(LiveState&, uint32_t)>& notify_node);
Change make_reset_change(const Machine& machine, size_t card_index, ResetCause cause);

}  // namespace kfdsim
