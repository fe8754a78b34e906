#include "fuse/operations.h"

#include <format>

#include "common/text.h"
#include "common/tree_writer.h"

namespace kfdsim {
namespace {

constexpr size_t kSysfsFileSize = 4096;
constexpr double kForeverSeconds = 1e9;

mode_t get_file_type(const Tree& entry) {
  if (entry.is_directory()) return S_IFDIR;
  return entry.kind == Tree::Kind::link ? S_IFLNK : S_IFREG;
}

// One request about one inode. Each handler replies once, or throws before it has.
class Request {
 public:
  Request(fuse_req_t request, fuse_ino_t id)
      : request_(request),
        files_(*static_cast<Filesystem*>(fuse_req_userdata(request))),
        lock_(files_.views.acquire_lock()),
        id_(id),
        inode_(files_.inodes.get_inode(id)) {}

  void handle_lookup(const char* name) {
    const uint64_t child = files_.inodes.look_up_child(id_, name);
    if (child == 0) return reply_status("find", ENOENT, name);
    const fuse_entry_param entry = make_entry_param(child);
    if (fuse_reply_entry(request_, &entry) != 0) files_.inodes.release_lookups(child, 1);
  }

  void handle_forget(uint64_t lookups) {
    files_.inodes.release_lookups(id_, lookups);
    fuse_reply_none(request_);
  }

  void handle_getattr(fuse_file_info*) {
    if (inode_.entry.faults.stat != 0) return reply_status("stat", inode_.entry.faults.stat);
    const fuse_entry_param entry = make_entry_param(id_);
    fuse_reply_attr(request_, &entry.attr, entry.attr_timeout);
  }

  // sysfs ignores truncation, which every shell redirection requests.
  void handle_setattr(struct stat*, int changes, fuse_file_info* file) {
    if ((changes & (FUSE_SET_ATTR_MODE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID)) != 0) {
      return reply_status("change", EPERM);
    }
    handle_getattr(file);
  }

  void handle_readlink() {
    trace_request("follow", 0);
    fuse_reply_readlink(request_, inode_.entry.content.c_str());
  }

  void handle_access(int mask) {
    const int fault = inode_.entry.faults.access;
    reply_status("access", fault != 0 ? fault : check_permission(mask));
  }

  void handle_open(fuse_file_info* file) {
    // After ENOSYS the kernel sends no more open or release requests.
    if (is_cached()) return reply_status("open", ENOSYS);
    const int access_mode = file->flags & O_ACCMODE;
    int error = check_permission((access_mode != O_WRONLY ? R_OK : 0) |
                                 (access_mode != O_RDONLY ? W_OK : 0));
    if (inode_.entry.faults.open != 0) error = inode_.entry.faults.open;
    if (error != 0) return reply_status("open", error);
    trace_request("open", 0);
    file->fh = files_.next_handle++;
    file->direct_io = !inode_.entry.is_directory();
    fuse_reply_open(request_, file);
  }

  void handle_release(fuse_file_info* file) {
    files_.handles.erase(file->fh);
    fuse_reply_err(request_, 0);
  }

  void handle_read(size_t size, off_t offset, fuse_file_info* file) {
    std::string_view content = inode_.entry.content;
    if (is_cached() && inode_.entry.faults.read != 0) {
      return reply_status("read", inode_.entry.faults.read);
    }
    if (!is_cached()) {
      Filesystem::Snapshot& snapshot = files_.handles[file->fh];
      if (offset == 0 || !snapshot.taken) {
        const Tree* now = files_.inodes.find_current_entry(inode_);
        if (now == nullptr) return reply_status("read", ENODEV);
        if (now->faults.read != 0) return reply_status("read", now->faults.read);
        if (!now->is_file()) return reply_status("read", EINVAL);
        snapshot = {.content = now->content, .taken = true};
      }
      content = snapshot.content;
    }
    content = content.substr(std::min<size_t>(offset, content.size()), size);
    fuse_reply_buf(request_, content.data(), content.size());
  }

  void handle_write(const char* bytes, size_t size, off_t, fuse_file_info*) {
    const Tree* now = files_.inodes.find_current_entry(inode_);
    if (now == nullptr) return reply_status("write", ENODEV);
    if (now->faults.write != 0) return reply_status("write", now->faults.write);
    if (!now->is_file()) return reply_status("write", EINVAL);
    files_.write(inode_.path, std::string(bytes, size), [request = request_, size](int error) {
      error == 0 ? fuse_reply_write(request, size) : fuse_reply_err(request, error);
    });
  }

  // Each entry comes with its attributes, which saves a lookup apiece.
  void handle_readdirplus(size_t size, off_t offset, fuse_file_info* file) {
    Filesystem::Snapshot unopened;
    Filesystem::Snapshot& snapshot = is_cached() ? unopened : files_.handles[file->fh];
    if (offset == 0 || !snapshot.taken) snapshot = {.listing = list_entries(), .taken = true};
    std::string buffer(size, '\0');
    size_t used = 0;
    for (size_t i = offset; i < snapshot.listing.size(); ++i) {
      const std::string& name = snapshot.listing[i];
      if (fuse_add_direntry_plus(request_, nullptr, 0, name.c_str(), nullptr, 0) > size - used)
        break;
      const bool is_dot = name == "." || name == "..";
      const uint64_t child = is_dot ? 0 : files_.inodes.look_up_child(id_, name);
      if (!is_dot && child == 0) continue;
      fuse_entry_param entry = is_dot ? fuse_entry_param{} : make_entry_param(child);
      if (is_dot) entry.attr = {.st_ino = name == "." ? id_ : inode_.parent, .st_mode = S_IFDIR};
      used += fuse_add_direntry_plus(request_, &buffer[used], size - used, name.c_str(), &entry,
                                     static_cast<off_t>(i + 1));
    }
    fuse_reply_buf(request_, buffer.data(), used);
  }

 private:
  bool is_cached() const { return files_.caching == Caching::cached; }

  std::vector<std::string> list_entries() const {
    std::vector<std::string> names = {".", ".."};
    if (const Tree* directory = files_.inodes.find_current_entry(inode_)) {
      for (const auto& [name, child] : directory->children) names.push_back(name);
    }
    return names;
  }

  // sysfs enforces the mode for root too: a file without write permission has no store method.
  int check_permission(int mask) const {
    const uid_t caller = fuse_req_ctx(request_)->uid;
    const int mode = inode_.entry.mode;
    const int granted = caller == files_.owner || caller == 0 ? mode >> 6 : mode;
    return (mask & ~granted & 07) != 0 ? EACCES : 0;
  }

  fuse_entry_param make_entry_param(uint64_t id) const {
    const Tree& entry = files_.inodes.get_inode(id).entry;
    fuse_entry_param result = {.ino = id};
    struct stat& status = result.attr;
    status.st_ino = id;
    status.st_mode = get_file_type(entry) | entry.mode;
    status.st_nlink = 1;  // for a directory, 1 tells find(1) that the subdirectory count is unknown
    status.st_uid = files_.owner;
    status.st_gid = files_.group;
    status.st_atim = status.st_mtim = status.st_ctim = {files_.start_time, 0};
    if (entry.kind == Tree::Kind::device) status.st_mtim = get_device_marker(entry);
    if (entry.is_file()) {
      // The page cache truncates reads at st_size, so a cached file needs its exact size.
      const bool exact = is_cached() && entry.faults.read == 0;
      status.st_size =
          static_cast<off_t>(std::max(entry.content.size(), exact ? 0 : kSysfsFileSize));
    }
    const bool is_transient =
        entry.follows_usage && !files_.inodes.get_inode(id).path.ends_with("/proc");
    result.entry_timeout = is_transient ? 0 : kForeverSeconds;
    result.attr_timeout = entry.faults.stat != 0 ? 0 : kForeverSeconds;
    return result;
  }

  void trace_request(std::string_view action, int error, std::string_view name = "") const {
    if (files_.trace == nullptr || is_cached()) return;
    const std::string path = name.empty() ? inode_.path : join_path(inode_.path, name);
    files_.trace->write_line(std::format("{} tree {} /{} = {}\n", fuse_req_ctx(request_)->pid,
                                         action, escape_unprintable(path),
                                         error == 0 ? "ok" : get_errno_name(error)));
  }

  void reply_status(std::string_view action, int error, std::string_view name = "") const {
    trace_request(action, error, name);
    fuse_reply_err(request_, error);
  }

  fuse_req_t request_;
  Filesystem& files_;
  std::unique_lock<std::mutex> lock_;
  fuse_ino_t id_;
  const Inode& inode_;
};

template <auto kHandler, typename... Arguments>
void dispatch_request(fuse_req_t request, fuse_ino_t id, Arguments... arguments) {
  try {
    (Request(request, id).*kHandler)(arguments...);
  } catch (const std::exception&) {
    fuse_reply_err(request, EIO);
  }
}

template <int kError, typename... Arguments>
void reply_error(fuse_req_t request, Arguments...) {
  fuse_reply_err(request, kError);
}

void configure_connection(void* filesystem, fuse_conn_info* connection) {
  // The kernel allocates max_write bytes for each listing, and most cached directories have one
  // file.
  const bool read_only = static_cast<Filesystem*>(filesystem)->caching == Caching::cached;
  connection->max_write = read_only ? kSysfsFileSize : kMaxWriteBytes;
  connection->want &= ~(FUSE_CAP_ASYNC_READ | FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_READDIRPLUS_AUTO);
}

}  // namespace

const fuse_lowlevel_ops& get_filesystem_operations() {
  static const fuse_lowlevel_ops operations = {
      .init = configure_connection,
      .lookup = dispatch_request<&Request::handle_lookup>,
      .forget = dispatch_request<&Request::handle_forget>,
      .getattr = dispatch_request<&Request::handle_getattr>,
      .setattr = dispatch_request<&Request::handle_setattr>,
      .readlink = dispatch_request<&Request::handle_readlink>,
      .mknod = reply_error<EPERM>,
      .mkdir = reply_error<EPERM>,
      .unlink = reply_error<EPERM>,
      .rmdir = reply_error<EPERM>,
      .symlink = reply_error<EPERM>,
      .rename = reply_error<EPERM>,
      .link = reply_error<EPERM>,
      .open = dispatch_request<&Request::handle_open>,
      .read = dispatch_request<&Request::handle_read>,
      .write = dispatch_request<&Request::handle_write>,
      .release = dispatch_request<&Request::handle_release>,
      .opendir = dispatch_request<&Request::handle_open>,
      .releasedir = dispatch_request<&Request::handle_release>,
      .access = dispatch_request<&Request::handle_access>,
      .create = reply_error<EACCES>,
      .readdirplus = dispatch_request<&Request::handle_readdirplus>,
  };
  return operations;
}

}  // namespace kfdsim
