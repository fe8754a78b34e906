// Reads directories: a live system's, or a copy of part of one.
#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>

#include "common/device_marker.h"
#include "common/files.h"
#include "common/output_guard.h"
#include "common/text.h"
#include "common/unique_fd.h"
#include "validators/dumps/capture.h"
#include "validators/dumps/dump.h"

namespace kfdsim {
namespace {

namespace fs = std::filesystem;

// scripts/capture.sh has the same list, and a test compares their output.
constexpr std::string_view kSafeNames =
    "properties gpu_id name generation_id system_properties used_memory dev uevent modalias "
    "vendor device subsystem_vendor subsystem_device revision class config resource irq enable "
    "numa_node local_cpu* *_link_speed *_link_width *dma_mask_bits *_bus_number msi_bus boot_vga "
    "d3cold_allowed ari_enabled broken_parity_status driver_override power_state control runtime_* "
    "mem_info_* vbios_version unique_id product_name product_number serial_number *_busy_percent "
    "pcie_replay_count thermal_throttling_logging gpu_metrics power_dpm_* pp_dpm_* pp_num_states "
    "pp_cur_state pp_?clk_od pp_force_state pp_power_profile_mode *_partition *_fw_version "
    "features "
    "xgmi_device_id xgmi_physical_id xgmi_num_* xgmi_hive_id *_err_count gpu_vram_bad_pages "
    "temp[0-9]_* fan[0-9]_* pwm[0-9]* power[0-9]_* in[0-9]_* freq[0-9]_* "
    "num_ips hw_id num_instance major minor harvest num_base_addresses base_addr "
    "version srcversion initstate";

// Reading these does not access the device, so it does not resume a suspended one.
constexpr std::string_view kSleepSafeNames =
    "dev uevent modalias vendor device subsystem_vendor subsystem_device revision class numa_node "
    "runtime_* mem_info_* name";

constexpr std::string_view kDeviceDirectories =
    "hwmon power ras fw_version ip_discovery xgmi_hive_info";

// The standard header. The rest may hold the device's serial number, and only root can read it.
constexpr size_t kPublicConfigBytes = 64;

bool matches_any_pattern(std::string_view patterns, std::string_view name) {
  const std::string text(name);
  return std::ranges::any_of(split_tokens(patterns), [&](std::string_view pattern) {
    return pattern.find_first_of("*[?") == pattern.npos
               ? pattern == name
               : ::fnmatch(std::string(pattern).c_str(), text.c_str(), 0) == 0;
  });
}

class Scanner {
 public:
  enum class Depth : uint8_t { files, device, all };

  Scanner(bool with_modes, bool may_be_pruned)
      : with_modes_(with_modes), may_be_pruned_(may_be_pruned) {}

  void scan_directory(int parent, const char* name, Tree& directory, Depth depth,
                      size_t level = 0) {
    if (level > kMaxDumpDepth)
      throw_error("directories nest deeper than the limit of {}", kMaxDumpDepth);
    const int fd = ::openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(fd < 0 ? nullptr : ::fdopendir(fd),
                                                     ::closedir);
    directory.partial = may_be_pruned_ || !stream;
    directory.mode = 0;
    if (depth == Depth::device)
      is_suspended_ = try_read_file("power/runtime_status", fd) == "suspended\n";
    while (const dirent* entry = stream ? ::readdir(stream.get()) : nullptr) {
      const std::string_view child = entry->d_name;
      if (child.starts_with('.') || child.find_first_of(" \t\n\\") != child.npos) continue;
      size_.add_counts(1, child.size());
      const unsigned char type = entry->d_type != DT_UNKNOWN
                                     ? entry->d_type
                                     : IFTODT(get_file_status(fd, entry->d_name).st_mode);
      check_directory_entry(fd, entry->d_name);
      if (type == DT_LNK) {
        directory.add_link(child, read_link(entry->d_name, fd));
      } else if (type == DT_REG) {
        read_attribute(fd, entry->d_name, directory.add_file(child, "", 0),
                       std::string_view(name).ends_with("parameters"));
      } else if (type == DT_DIR &&
                 (depth == Depth::all ||
                  (depth == Depth::device && matches_any_pattern(kDeviceDirectories, child)))) {
        scan_directory(fd, entry->d_name, directory.add_directory(child), Depth::all, level + 1);
      } else if (type == DT_DIR && directory.find(child) == nullptr) {
        directory.add_directory(child).partial = true;
      }
    }
    if (depth == Depth::device) is_suspended_ = false;
  }

  static struct stat get_file_status(int parent, const char* name) {
    struct stat result = {};
    ::fstatat(parent, name, &result, AT_SYMLINK_NOFOLLOW);
    return result;
  }

 private:
  void read_attribute(int parent, const char* name, Tree& file, bool is_parameter) {
    const std::string_view own_name = name;
    if (with_modes_) file.mode = get_file_status(parent, name).st_mode & 0777;
    const bool safe =
        own_name == "properties" || is_parameter ||
        (is_suspended_ ? matches_any_pattern(kSleepSafeNames, name) : is_safe_to_read(name));
    file.partial = !safe || own_name == "config";
    if (!safe) return;
    const UniqueFd fd(::openat(parent, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW));
    if (!fd) {
      file.faults.open = errno;
      return;
    }
    // sysfs returns a whole attribute in one read.
    const size_t requested_bytes = own_name == "config" ? kPublicConfigBytes : buffer_.size();
    const ssize_t count = ::read(fd.get(), buffer_.data(), requested_bytes);
    if (count < 0) file.faults.read = errno;
    if (count > 0) file.content.assign(buffer_.data(), count);
    size_.add_counts(0, file.content.size());
    file.partial |= file.content.size() == buffer_.size();
  }

  bool with_modes_;
  bool may_be_pruned_;
  bool is_suspended_ = false;
  DumpSize size_{"the directory"};
  std::array<char, 16384> buffer_;
};

class Capturer {
 public:
  Capturer(const std::string& root, bool with_modes)
      : root_(fs::canonical(root).string()), scanner_(with_modes, false) {
    if (!root_.ends_with('/')) root_ += '/';
  }

  Tree capture_tree() && {
    const std::string kfd = resolve_path("sys/class/kfd/kfd");
    scan_directory(kfd, Scanner::Depth::files);
    scan_directory(resolve_path(std::string(kTopologyPath)), Scanner::Depth::all);
    scan_directory(resolve_path("sys/module/amdgpu"), Scanner::Depth::files);
    scan_directory(resolve_path("sys/module/amdgpu/parameters"), Scanner::Depth::files);
    for (const std::string& name : list_directory(root_ + "sys/class/drm")) {
      if (parse_numeric_suffix("card", name) || parse_numeric_suffix("renderD", name))
        add_drm_minor(name);
    }
    add_device_node("dev/kfd");
    return std::move(tree_);
  }

 private:
  // Records the link at `path`, if it is one, and returns the real path relative to the root; empty
  // if it is missing or outside the root.
  std::string resolve_path(const std::string& path) {
    std::error_code error;
    const std::string real = fs::canonical(root_ + path, error).string();
    if (error || !real.starts_with(root_)) return "";
    if (const std::string target = read_link(root_ + path); !target.empty())
      tree_.add_link(path, target);
    return real.substr(root_.size());
  }

  void scan_directory(const std::string& path, Scanner::Depth depth) {
    if (path.empty()) return;
    Tree& directory = tree_.add_directory(path);
    if (directory.mode != 0)
      scanner_.scan_directory(AT_FDCWD, (root_ + path).c_str(), directory, depth);
  }

  void add_drm_minor(const std::string& name) {
    const std::string minor = resolve_path("sys/class/drm/" + name);
    const std::string device = minor.empty() ? "" : resolve_path(minor + "/device");
    const bool amdgpu = read_link(root_ + device + "/driver").ends_with("/amdgpu") ||
                        try_read_file(root_ + device + "/vendor") == "0x1002\n";
    scan_directory(minor, Scanner::Depth::files);
    scan_directory(device, amdgpu ? Scanner::Depth::device : Scanner::Depth::files);
    add_device_node("dev/dri/" + name);
    for (fs::path above = device; above.filename().string().find(':') != std::string::npos;
         above = above.parent_path()) {
      scan_directory(resolve_path("sys/bus/pci/devices/" + above.filename().string()),
                     Scanner::Depth::files);
    }
    for (const std::string& hwmon : list_directory(root_ + device + "/hwmon")) {
      if (amdgpu) resolve_path("sys/class/hwmon/" + hwmon);
    }
  }

  // Uses access(), because opening the device node would create a GPU process.
  void add_device_node(const std::string& path) {
    const struct stat status = Scanner::get_file_status(AT_FDCWD, (root_ + path).c_str());
    std::optional<DeviceNumber> number = decode_device_marker(status.st_mtim);
    if (S_ISCHR(status.st_mode))
      number = DeviceNumber{major(status.st_rdev), minor(status.st_rdev)};
    if (!number) return;
    Tree& node =
        tree_.add_device(path, number->major_number, number->minor_number, status.st_mode & 0777);
    if (::access((root_ + path).c_str(), R_OK | W_OK) != 0 && errno != EROFS)
      node.faults.open = errno;
  }

  std::string root_;
  Scanner scanner_;
  Tree tree_ = {.partial = true};
};

}  // namespace

bool is_safe_to_read(std::string_view name) {
  thread_local std::map<std::string, bool, std::less<>> known;
  const auto found = known.find(name);
  if (found != known.end()) return found->second;
  return known.emplace(name, matches_any_pattern(kSafeNames, name)).first->second;
}

Tree capture_machine(const std::string& root, bool with_modes) {
  if (!fs::is_directory(root)) throw_error("{} is not a directory", root);
  return Capturer(root, with_modes).capture_tree();
}

Dump read_dump_directory(const std::string& path) {
  const fs::path directory = fs::canonical(path);
  // Any sysfs path outside the topology selects the whole machine, because its links point
  // throughout the tree.
  fs::path root = directory;
  const auto is_root = [](const fs::path& at) {
    return fs::is_symlink(at / "sys/class/kfd/kfd") || at == at.root_path();
  };
  if (const size_t at = (directory.string() + "/").rfind("/sys/");
      at != std::string::npos && directory.string().find("/topology", at) == std::string::npos &&
      !is_root(directory)) {
    root = directory.string().substr(0, at + 1);
  }
  Dump dump;
  if (is_root(root)) {
    dump.tree = capture_machine(root, false);
  } else {
    Tree files;
    Scanner(false, true).scan_directory(AT_FDCWD, directory.c_str(), files, Scanner::Depth::all);
    dump = locate_machine(std::move(files), directory.filename().string());
  }
  if (dump.tree.children.empty()) {
    throw_error_at({path},
                   "no KFD topology (nodes/N/properties) or DRM card (cardN/device) is in it");
  }
  dump.name = path;
  return dump;
}

}  // namespace kfdsim
