// Tar and zip files, read into memory. Nothing is extracted, so no member can reach the disk.
#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "common/files.h"
#include "common/text.h"
#include "validators/dumps/capture.h"
#include "validators/dumps/dump.h"
#include "validators/dumps/libarchive.h"

namespace kfdsim {
namespace {

using Reader = std::unique_ptr<archive, int (*)(archive*)>;
using Writer = Reader;

std::string get_archive_error(archive* handle) {
  const char* message = load_libarchive().error_string(handle);
  return message != nullptr ? message : "unknown error";
}

// Empty for a member to skip: a macOS resource fork, or a path with ".." or of excessive depth.
std::string sanitize_member_path(const char* raw) {
  auto names = split_tokens(raw != nullptr ? raw : "", "/\\");
  std::erase(names, ".");
  std::string path;
  for (const std::string_view name : names) {
    if (name == ".." || name == "__MACOSX" || name.starts_with("._") ||
        names.size() > kMaxDumpDepth)
      return "";
    path.append(path.empty() ? "" : "/").append(name);
  }
  return path;
}

std::string read_member_bytes(archive* reader, const std::string& name, DumpSize& size) {
  const Libarchive& libarchive = load_libarchive();
  std::string bytes;
  std::array<char, 16384> buffer;
  while (const la_ssize_t count = libarchive.read_data(reader, buffer.data(), buffer.size())) {
    if (count < 0) throw_error_at({name}, "the archive is damaged: {}", get_archive_error(reader));
    size.add_counts(0, count);
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

}  // namespace

std::optional<Tree> read_archive(const std::string& bytes, const std::string& name) {
  const Libarchive& libarchive = load_libarchive();
  const Reader reader(libarchive.read_new(), libarchive.read_free);
  for (const auto enable :
       {libarchive.read_support_filter_gzip, libarchive.read_support_filter_xz,
        libarchive.read_support_filter_bzip2, libarchive.read_support_filter_zstd,
        libarchive.read_support_format_tar, libarchive.read_support_format_zip,
        libarchive.read_support_format_raw}) {
    enable(reader.get());
  }
  archive_entry* entry = nullptr;
  int status = libarchive.read_open_memory(reader.get(), bytes.data(), bytes.size());
  if (status == ARCHIVE_OK) status = libarchive.read_next_header(reader.get(), &entry);
  const bool compressed = libarchive.filter_count(reader.get()) > 1;
  const int format = libarchive.format(reader.get());
  const bool recognised = format != ARCHIVE_FORMAT_RAW && format != 0;
  if (bytes.empty() || (!compressed && !recognised && status == ARCHIVE_OK)) return std::nullopt;

  Tree files = {.partial = true};
  DumpSize size(name);
  for (; status != ARCHIVE_EOF; status = libarchive.read_next_header(reader.get(), &entry)) {
    if (status < ARCHIVE_WARN)
      throw_error_at({name}, "the archive is damaged: {}", get_archive_error(reader.get()));
    const char* raw_path = libarchive.entry_pathname(entry);
    const std::string path = sanitize_member_path(raw_path);
    size.add_path(files, path);
    size.add_counts(0, raw_path != nullptr ? std::strlen(raw_path) - path.size() : 0);
    std::string content = read_member_bytes(reader.get(), name, size);
    if (path.empty()) continue;
    if (const char* target = libarchive.entry_symlink(entry)) {
      size.add_link_target(target);
      files.add_link(path, target);
    } else if (const char* link_target = libarchive.entry_hardlink(entry)) {
      const Tree* first = files.find(sanitize_member_path(link_target));
      size.add_counts(0, std::strlen(link_target) + (first != nullptr ? first->content.size() : 0));
      if (first != nullptr) files.add_file(path, first->content, 0);
    } else if (libarchive.entry_filetype(entry) == AE_IFDIR) {
      files.add_directory(path);
    } else {
      // tar pads a sysfs file with zeros to the 4096 bytes that stat reports.
      const size_t end = content.find('\0');
      const bool is_text = end != 0 && end != std::string::npos && content[end - 1] == '\n';
      if (is_text && content.find_first_not_of('\0', end) == std::string::npos) content.resize(end);
      files.add_file(path, std::move(content), 0);
    }
  }
  return files;
}

std::string pack_capture(const std::string& path, std::string capture) {
  const Libarchive& libarchive = load_libarchive();
  const Writer writer(libarchive.write_new(), libarchive.write_free);
  if (path.ends_with(".gz") && !path.ends_with(".tar.gz")) {
    libarchive.write_set_format_raw(writer.get());
    libarchive.write_add_filter_gzip(writer.get());
  } else if (libarchive.write_set_format_filter_by_ext(writer.get(), path.c_str()) != ARCHIVE_OK) {
    return capture;
  }
  std::string packed;
  const auto append = [](archive*, void* target, const void* data, size_t size) -> la_ssize_t {
    static_cast<std::string*>(target)->append(static_cast<const char*>(data), size);
    return static_cast<la_ssize_t>(size);
  };
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(libarchive.entry_new(),
                                                                       libarchive.entry_free);
  libarchive.entry_set_pathname(entry.get(), "machine.capture");
  libarchive.entry_set_mode(entry.get(), AE_IFREG | 0644);
  libarchive.entry_set_size(entry.get(), static_cast<la_int64_t>(capture.size()));
  libarchive.write_set_bytes_in_last_block(writer.get(), 1);
  if (libarchive.write_open(writer.get(), &packed, nullptr, append, nullptr) != ARCHIVE_OK ||
      libarchive.write_header(writer.get(), entry.get()) != ARCHIVE_OK ||
      libarchive.write_data(writer.get(), capture.data(), capture.size()) < 0 ||
      libarchive.write_close(writer.get()) != ARCHIVE_OK) {
    throw_error("cannot pack {}: {}", path, get_archive_error(writer.get()));
  }
  return packed;
}

}  // namespace kfdsim
