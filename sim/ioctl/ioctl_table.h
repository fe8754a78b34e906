// Dispatches one ioctl from a table, as both drivers do: copy in, run the handler, copy out.
#pragma once

#include <sys/ioctl.h>

#include <algorithm>
#include <format>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "control/state/ioctls.h"
#include "sim/machine/machine_view.h"
#include "sim/support/client_memory.h"
#include "sim/support/report.h"

namespace kfdsim::sim {

// The drivers use only the number of a command, and its size. The direction comes from their
// tables.
enum Direction : uint8_t { kIn = 1, kOut = 2, kInOut = 3 };

template <typename Context>
struct IoctlHandler {
  uint8_t number;
  Direction direction;
  size_t argument_bytes;
  void (*run_handler)(Context& context, std::span<std::byte> arguments);
  std::string (*format_arguments)(const void* arguments);
};

// `Handler` takes the context, the Args and, optionally, the bytes that follow the Args.
template <typename Context, typename Args, typename Handler>
constexpr IoctlHandler<Context> make_ioctl_handler(uint8_t number, Direction direction, Handler) {
  const auto run_handler = [](Context& context, std::span<std::byte> arguments) {
    auto& args = *reinterpret_cast<Args*>(arguments.data());
    if constexpr (std::is_invocable_v<Handler, Context&, Args&>) {
      Handler()(context, args);
    } else {
      Handler()(context, args, arguments.subspan(sizeof(Args)));
    }
  };
  const auto format_arguments = [](const void* args) {
    return static_cast<const Args*>(args)->format_fields();
  };
  return {number, direction, sizeof(Args), run_handler, format_arguments};
}

template <typename Context>
struct IoctlTable {
  // Every ioctl of the real driver. One without an entry in `handlers` fails as not simulated.
  std::span<const IoctlInfo> known_ioctls;
  std::span<const IoctlHandler<Context>> handlers;
  // The driver's errno value for a number that it does not have.
  int unknown_ioctl_error;
};

// The arguments of the client's ioctl() call.
struct Ioctl {
  uint32_t command;
  uint64_t argument;
};

// Returns the errno value, or 0.
template <typename Context>
int dispatch_ioctl(const IoctlTable<Context>& table, Context& context, const Snapshot& snapshot,
                   Ioctl ioctl, const std::string& device_name) {
  const uint8_t number = _IOC_NR(ioctl.command);
  const auto info = std::ranges::find(table.known_ioctls, number, &IoctlInfo::number);
  if (info == table.known_ioctls.end() ||
      info->min_kfd_minor_version > snapshot.kfd_minor_version) {
    trace_result("ioctl", std::format("{} unknown {:#x}", device_name, ioctl.command).c_str(),
                 table.unknown_ioctl_error);
    return table.unknown_ioctl_error;
  }
  const auto handler = std::ranges::find(table.handlers, number, &IoctlHandler<Context>::number);
  const bool has_handler = handler != table.handlers.end();
  const size_t client_bytes = _IOC_SIZE(ioctl.command);
  std::vector<std::byte> arguments(has_handler ? std::max(client_bytes, handler->argument_bytes)
                                               : 0);
  int error = 0;
  try {
    if (has_handler && (handler->direction & kIn) != 0) {
      copy_from_client(arguments.data(), ioctl.argument, client_bytes);
    }
    for (const IoctlFault& fault : snapshot.ioctl_faults) {
      check_or_throw_errno(fault.error == 0 || fault.name != info->name, fault.error);
    }
    if (!has_handler) throw_unimplemented(std::format("ioctl {}", info->name));
    try {
      handler->run_handler(context, arguments);
    } catch (const std::exception&) {
      error = get_caught_errno();
    }
    // Also after a failure, since the arguments can report partial progress.
    if ((handler->direction & kOut) != 0) {
      copy_to_client(ioctl.argument, arguments.data(), client_bytes);
    }
  } catch (const std::exception&) {
    error = get_caught_errno();
  }
  if (is_tracing()) {
    const std::string fields = has_handler ? ' ' + handler->format_arguments(arguments.data()) : "";
    trace_result("ioctl", (device_name + ' ' + info->name + fields).c_str(), error);
  }
  return error;
}

}  // namespace kfdsim::sim
