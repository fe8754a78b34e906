#include "fuse/server.h"

#include <sys/mount.h>

#include <format>
#include <optional>
#include <system_error>

#include "common/error.h"
#include "control/state/state_directory.h"
#include "fuse/connection.h"

namespace kfdsim {
namespace {

int store_attribute(Controller& controller, const std::string& path, const std::string& text) {
  try {
    controller.write_attribute(path, text);
    return 0;
  } catch (const std::system_error& error) {
    return error.code().value();
  } catch (const std::exception&) {
    return EINVAL;  // no machine can be resolved with that value
  }
}

}  // namespace

std::expected<UniqueFd, int> mount_fuse_device(const std::string& path, Caching caching) {
  UniqueFd device(::open("/dev/fuse", O_RDWR | O_CLOEXEC));
  if (!device) return std::unexpected(errno);
  const std::string options = std::format("fd={},rootmode=40000,user_id={},group_id={},allow_other",
                                          device.get(), ::geteuid(), ::getegid());
  const unsigned long flags = MS_NOSUID | MS_NODEV | (caching == Caching::cached ? MS_RDONLY : 0);
  if (::mount("kfdsim", path.c_str(), "fuse.kfdsim", flags, options.c_str()) != 0)
    return std::unexpected(errno);
  return device;
}

void serve_tree(Controller& controller, ServerOptions options, const std::function<void()>& ready) {
  Views views(controller.get_machine(), std::move(options.host), controller.get_state_directory(),
              !options.trace);
  if (options.tree != nullptr) views.add_view(kHostView, std::move(*options.tree));
  const WriteHandler write = [&](std::string path, std::string text,
                                 std::function<void(int)> done) {
    controller.post_job(
        [&controller, path = std::move(path), text = std::move(text), done = std::move(done)] {
          done(store_attribute(controller, path, text));
        });
  };
  const auto filesystem = [&](Caching caching) {
    return Filesystem{views, caching, Inodes(views, caching, options.state_link), write,
                      options.trace.get()};
  };

  // fusermount3 runs as root, which cannot access an ordinary user's FUSE mount, so it cannot mount
  // a second connection inside the first.
  const bool has_cached = options.cached_device || (::geteuid() == 0 && views.is_cacheable(""));
  Connection live(filesystem(Caching::live), std::move(options.live_device), options.mount_point,
                  [&] { controller.request_stop(); });
  std::optional<Connection> cached;
  if (has_cached) {
    cached.emplace(filesystem(Caching::cached), std::move(options.cached_device),
                   join_path(options.mount_point, kCachedPath), [] {});
  }
  ready();
  controller.run_event_loop({.publish_machine =
                                 [&](const SharedMachine& machine) {
                                   views.publish_machine(machine);
                                   if (cached) cached->invalidate_caches();
                                   live.invalidate_caches();
                                 },
                             .uses_fuse = true});
}

}  // namespace kfdsim
