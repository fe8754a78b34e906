// validators/ captures real machines, reads dumps in many formats, imports them as configs, and
// compares and checks them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/tree.h"
#include "generator/config/value.h"
#include "validators/dumps/clean_text.h"
#include "validators/dumps/dump_size.h"

namespace kfdsim {

// The known subset of a machine's files, at their real paths.
struct Dump {
  std::string name;
  Tree tree = {.partial = true};
  // False when the nodes were numbered in the order of a paste.
  bool numbered = true;
  // By node id: KfdDeviceInfo values from a tool's output that no KFD file has.
  std::map<uint32_t, Value> hints;
  // Warnings about parts of the input that were ignored or reinterpreted.
  std::vector<std::string> notes;
};

Dump read_dump_directory(const std::string& path);

// The readers of each format. An optional result is empty if the input has another format.
std::optional<Tree> read_archive(const std::string& bytes, const std::string& name);
std::optional<Dump> read_agent_csv(const CleanText& text, const std::string& name);
Dump read_paste(const CleanText& text, const std::string& name);

// Finds the KFD topology and the DRM cards at any depth of `files`, whose own name is `name`.
Dump locate_machine(Tree files, std::string_view name);

// A node's directory, created if it is missing.
Tree& ensure_node_directory(Dump& dump, uint32_t id);
// Appends a line to a properties file that holds only some of its keys.
void add_property(Tree& directory, std::string_view file, std::string_view key,
                  std::string_view value);

// "Operation not permitted" anywhere in `text` is EPERM; 0 if it holds no such message.
int find_errno_in_message(std::string_view text);

}  // namespace kfdsim
