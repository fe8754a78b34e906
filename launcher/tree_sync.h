// Keeps a tree of plain files up to date, for the run modes that have no FUSE server.
#pragma once

#include <sys/types.h>

#include <string>

#include "control/controller.h"
#include "launcher/system/process.h"

namespace kfdsim {

// A command and its descendants, which are identified by an inherited environment variable.
struct Clients {
  pid_t first = 0;
  std::string variable;  // NAME=value
};

// Writes the tree, with `host` added, and keeps it up to date until the clients have ended.
void sync_tree(Controller& controller, const Tree& host, Clients clients,
               const ReadyCallback& ready);

}  // namespace kfdsim
