#include "control/faults.h"

#include <algorithm>
#include <ranges>

#include "common/text.h"
#include "control/state/client_paths.h"
#include "control/state/ioctls.h"
#include "generator/generator.h"
#include "generator/sysfs/overrides.h"

namespace kfdsim {
namespace {

struct FileOperation {
  std::string_view name;
  uint8_t Faults::* fault;
};

constexpr FileOperation kFileOperations[] = {{"stat", &Faults::stat},
                                             {"access", &Faults::access},
                                             {"open", &Faults::open},
                                             {"read", &Faults::read},
                                             {"write", &Faults::write}};

uint8_t parse_errno_argument(const std::string& text) {
  const uint64_t error = parse_number(text).value_or(parse_errno_name(text).value_or(-1));
  if (error > UINT8_MAX) throw_error("'{}' is not an errno name, such as EIO or ENOMEM", text);
  if (error == 0) throw_no_effect("errno 0 is not an error; give a name, such as EIO");
  return error;
}

void check_operation_applies(const Tree& entry, const std::string& path,
                             const FileOperation& operation, int error) {
  const bool is_read = operation.fault == &Faults::read;
  const bool is_write = operation.fault == &Faults::write;
  if ((is_read || is_write) && !entry.is_file()) {
    throw_no_effect("{} is a {}, which has no {} operation; make 'open' fail instead", path,
                    entry.is_directory() ? "directory" : "device node", operation.name);
  }
  if ((is_read && (entry.mode & 0444) == 0) || (is_write && (entry.mode & 0222) == 0)) {
    throw_no_effect("{} has mode {:o}, so no {} can reach it; make 'open' fail instead", path,
                    entry.mode, operation.name);
  }
  // The kernel would stop sending this request type for the whole FUSE mount.
  if (error == ENOSYS && (operation.fault == &Faults::open || operation.fault == &Faults::access)) {
    throw_no_effect("FUSE turns ENOSYS from {} into success; use EOPNOTSUPP", operation.name);
  }
}

const IoctlInfo& get_named_ioctl(const std::string& name) {
  if (const IoctlInfo* ioctl = find_ioctl(name)) return *ioctl;
  std::vector<std::string> names;
  for (const IoctlInfo& ioctl : kKfdIoctls) names.emplace_back(ioctl.name);
  for (const IoctlInfo& ioctl : kDrmIoctls) names.emplace_back(ioctl.name);
  const std::string suggestion = format_suggestion(name, names);
  throw_no_effect(
      "unknown ioctl '{}'{}", name,
      suggestion.empty() ? "; use a name from 'run --trace', such as CREATE_QUEUE" : suggestion);
}

// Replaces the fault on the ioctl `name`. An `error` of 0 removes it.
Change replace_ioctl_fault(const Machine& machine, const std::string& name, uint32_t error) {
  constexpr KeyPath kPath = key::live / key::ioctl_faults;
  Value faults = make_value_for(kPath);
  const auto append_fault = [&](const std::string& fault_name, uint32_t fault_error) {
    Value& fault = faults.items.emplace_back(make_element_for(kPath));
    fault.set_member(key::name, fault_name);
    fault.set_member(key::error, fault_error);
  };
  for (const auto& fault : machine.live->ioctl_faults) {
    if (fault->name != name) append_fault(fault->name, fault->error);
  }
  if (error != 0) append_fault(name, error);
  return {{make_replace_edit(kPath, std::move(faults))}};
}

}  // namespace

std::string suggest_path(const Tree& tree, const std::string& path) {
  std::string parent;
  const Tree* directory = &tree;
  for (const std::string_view name : split_tokens(path, "/")) {
    if (const Tree* child = tree.follow_links(std::format("{}/{}", parent, name))) {
      parent += std::format("/{}", name);
      directory = child;
      continue;
    }
    const auto siblings = directory->children | std::views::keys | std::ranges::to<std::vector>();
    const auto nearest = find_nearest_names(name, siblings);
    if (!nearest.empty()) return std::format("; did you mean {}/{}?", parent, nearest[0]);
    break;
  }
  return "; 'kfdsim generate' shows the machine's files";
}

Change make_file_fault(const Machine& machine, const std::string& path,
                       const std::string& operation_name, const std::string& error_name) {
  const auto* operation = std::ranges::find(kFileOperations, operation_name, &FileOperation::name);
  if (operation == std::end(kFileOperations)) {
    throw_error("unknown operation '{}'; expected one of {}", operation_name,
                format_list(kFileOperations | std::views::transform(&FileOperation::name), ", "));
  }
  Faults faults;
  faults.*operation->fault = parse_errno_argument(error_name);
  const Tree tree = generate_tree(machine);
  const std::string real_path = tree.resolve_links(path);
  if (real_path.empty())
    throw_no_effect("the machine has no file {}{}", path, suggest_path(tree, path));
  const Tree& entry = *tree.find(real_path);
  if (entry.shared_with_host) {
    throw_no_effect("{} is shared with the host; inject the fault on a file in it", path);
  }
  check_operation_applies(entry, path, *operation, faults.*operation->fault);
  return {.edits = {make_append_edit(key::files, make_file_override(real_path, faults))},
          .requires_fuse = is_read_by_allocators("/" + real_path)};
}

Change make_file_removal(const Machine& machine, const std::string& path) {
  const Tree tree = generate_tree(machine);
  const std::string real_path = resolve_parent_links(tree, path);
  if (tree.find(real_path) == nullptr) {
    throw_no_effect("the machine has no file {}{}", path, suggest_path(tree, path));
  }
  Value file = make_file_override(real_path);
  file.set_member(key::absent, true);
  return {{make_append_edit(key::files, std::move(file))}};
}

void check_ioctl_fault(const Machine& machine, const std::string& name, uint32_t error) {
  const uint32_t min_version = get_named_ioctl(name).min_kfd_minor_version;
  if (min_version > machine.driver->kfd_interface_minor) {
    throw_no_effect("{} requires KFD interface 1.{}, but the driver has 1.{}; use a later --driver",
                    name, min_version, machine.driver->kfd_interface_minor);
  }
  if (error == 0) throw_no_effect("the fault on {} has no error; give one, such as EIO", name);
}

Change make_ioctl_fault(const Machine& machine, const std::string& name,
                        const std::string& error_name) {
  const uint8_t error = parse_errno_argument(error_name);
  check_ioctl_fault(machine, name, error);
  return replace_ioctl_fault(machine, name, error);
}

Change make_ioctl_restore(const Machine& machine, const std::string& name) {
  return replace_ioctl_fault(machine, get_named_ioctl(name).name, 0);
}

}  // namespace kfdsim
