// generator/ turns a config into a Machine, and a Machine into the Tree that the driver would show.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "common/tree.h"
#include "common/usage.h"
#include "schemas/machine.h"

namespace kfdsim {

struct Edit;

// A catalog name or config file, with `key=value` settings on top, resolved against this host.
Machine load_machine(const std::string& name, std::span<const std::string> settings = {});

// A running machine after `edits`. Cards keep their indices. Added and removed nodes advance
// generation_id, and are renumbered as the driver does.
Machine change_machine(const Machine& machine, std::span<const Edit> edits);

// The content of machine.bin.
std::string serialize_machine(const Machine& machine);
Machine deserialize_machine(std::string_view bytes);

// All of sys/, dev/ and proc/, with no client running.
Tree generate_tree(const Machine& machine);

// Rewrites the entries marked follows_usage: kfd/proc and the files of used memory and load.
void add_usage(Tree& tree, const Machine& machine, const Usage& usage);

// The path of a card's PCI directory within the tree.
std::string get_card_path(const Machine& machine, const Card& card);

}  // namespace kfdsim
