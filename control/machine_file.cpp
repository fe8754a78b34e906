#include "control/machine_file.h"

#include <filesystem>

#include "common/files.h"
#include "control/state/live_state.h"

namespace kfdsim {

namespace fs = std::filesystem;

void write_machine(const std::string& state_directory, const Machine& machine) {
  // write_file_atomically() needs the absolute path of an existing file, but the server of `run`
  // can reach its directory only as the working directory.
  const fs::path path = fs::path(state_directory) / kMachineFileName;
  const std::string temporary_path = path.string() + ".next";
  write_file_atomically(temporary_path, serialize_machine(machine));
  fs::rename(temporary_path, path);
}

}  // namespace kfdsim
