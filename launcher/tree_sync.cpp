#include "launcher/tree_sync.h"

#include <filesystem>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "common/tree_writer.h"
#include "control/state/state_directory.h"

namespace kfdsim {
namespace {

class ClientMonitor {
 public:
  explicit ClientMonitor(Clients clients) : clients_(std::move(clients)) {}

  bool has_clients() {
    if (is_running(watched_)) return true;
    for (const std::string& name : list_directory("/proc")) {
      if (!parse_number(name, 10) || !has_variable(name)) continue;
      watched_ = name;
      empty_searches_ = 0;
      return true;
    }
    // /proc/PID/environ is empty during exec, so one empty search is not conclusive.
    return ++empty_searches_ < 3;
  }

 private:
  static bool is_running(const std::string& pid) {
    const auto status = try_read_file("/proc/" + pid + "/status");
    return status && (status->find("State:\tZ") == std::string::npos ||
                      status->find("Threads:\t1\n") == std::string::npos);
  }

  bool has_variable(const std::string& pid) const {
    const std::string variables = try_read_file("/proc/" + pid + "/environ").value_or("");
    return variables.find(clients_.variable) != std::string::npos;
  }

  Clients clients_;
  std::string watched_ = std::to_string(clients_.first);
  int empty_searches_ = 0;
};

}  // namespace

void sync_tree(Controller& controller, const Tree& host, Clients clients,
               const ReadyCallback& ready) {
  const std::string directory = controller.get_state_directory() + "/" + kTreeName;
  std::filesystem::create_directory(directory);
  Tree written;
  Usage written_usage;
  const auto write = [&](Tree tree, const Machine& machine) {
    add_usage(tree, machine, written_usage);
    update_tree(directory, written, tree);
    written = std::move(tree);
  };
  const auto show = [&](const SharedMachine& machine) {
    Tree tree = generate_tree(*machine);
    add_host_entries(tree, host);
    write(std::move(tree), *machine);
  };
  ClientMonitor monitor(std::move(clients));
  const auto tick = [&](const Usage& usage) {
    if (usage != written_usage) {
      written_usage = usage;
      write(written, *controller.get_machine());
    }
    return monitor.has_clients();
  };
  show(controller.get_machine());
  ready();
  controller.run_event_loop({show, tick});
}

}  // namespace kfdsim
