// Recognises the format of a dump, and calls its reader.
#pragma once

#include "validators/dumps/dump.h"

namespace kfdsim {

// Reads an archive, capture or paste. Empty for a config.
std::optional<Dump> read_dump(const std::string& path, const std::string& bytes);

}  // namespace kfdsim
