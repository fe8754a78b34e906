// Captures: a machine's GPU files in one text file. docs/validating.md has the format.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/tree.h"

namespace kfdsim {

inline constexpr int kCaptureVersion = 1;
// The first line is this, followed by the version.
inline constexpr std::string_view kCaptureMagic = "kfdsim-capture ";

// The KFD, DRM, PCI, hwmon and module entries below `root`. Reads only what is_safe_to_read().
Tree capture_machine(const std::string& root, bool with_modes);

// Reading some attributes resets counters, maps BARs or talks to flash, so only known names are
// read.
bool is_safe_to_read(std::string_view name);

// Replaces serial numbers, unique ids and hive ids; equal ids stay equal.
void replace_ids(Tree& capture);

std::string write_capture(const Tree& capture);
// Empty if `text` is not a capture.
std::optional<Tree> read_capture(std::string_view text, const std::string& name);

// Returns `capture` in the archive format that the extension of `path` selects, or unchanged if it
// selects none.
std::string pack_capture(const std::string& path, std::string capture);

}  // namespace kfdsim
