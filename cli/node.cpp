#include "launcher/node.h"

#include "cli/machine_argument.h"

namespace kfdsim::cli {
namespace {

struct Node {
  MachineArgument machine;
  NodeOptions options;

  void declare_arguments(Arguments& arguments) {
    machine.declare_arguments(arguments);
    arguments.add_required("--name", options.name,
                           "The node's name, which makes its GPUs' ids unique");
    arguments.add_required(
        "--host-root", options.host_root,
        "Where the node's /dev, state directory and runtime are mounted; all three "
        "are changed");
    arguments.add_required("--state", options.directory,
                           "A directory of the node's for kfdsim's files");
    arguments.add_required("--runtime", options.runtime, "The path of the node's runc");
  }

  int run_command() const {
    serve_node(machine.load_machine(), options);
    return 0;
  }
};

const Registration kNode({"node", "Turn a Kubernetes node into a GPU node, until stopped",
                          "  helm install kfdsim deploy/chart   (whose DaemonSet runs this)",
                          declare_arguments<Node>});

}  // namespace
}  // namespace kfdsim::cli
