// libarchive, loaded at its first use. Linking it would load eleven more libraries at each start of
// `kfdsim run`, which costs a seventh of the start-up time.
#pragma once

#include <archive.h>
#include <archive_entry.h>

namespace kfdsim {

// Throws an Error if the library or the symbol is missing.
void* load_libarchive_symbol(const char* name);

// libarchive's functions, without their archive_ prefix.
struct Libarchive {
  // NOLINTBEGIN(bugprone-macro-parentheses): `name` is a declarator.
#define KFDSIM_LOAD(name)          \
  decltype(&archive_##name) name = \
      reinterpret_cast<decltype(name)>(load_libarchive_symbol("archive_" #name))
  KFDSIM_LOAD(entry_filetype);
  KFDSIM_LOAD(entry_free);
  KFDSIM_LOAD(entry_hardlink);
  KFDSIM_LOAD(entry_new);
  KFDSIM_LOAD(entry_pathname);
  KFDSIM_LOAD(entry_set_mode);
  KFDSIM_LOAD(entry_set_pathname);
  KFDSIM_LOAD(entry_set_size);
  KFDSIM_LOAD(entry_symlink);
  KFDSIM_LOAD(error_string);
  KFDSIM_LOAD(filter_count);
  KFDSIM_LOAD(format);
  KFDSIM_LOAD(read_data);
  KFDSIM_LOAD(read_free);
  KFDSIM_LOAD(read_new);
  KFDSIM_LOAD(read_next_header);
  KFDSIM_LOAD(read_open_memory);
  KFDSIM_LOAD(read_support_filter_bzip2);
  KFDSIM_LOAD(read_support_filter_gzip);
  KFDSIM_LOAD(read_support_filter_xz);
  KFDSIM_LOAD(read_support_filter_zstd);
  KFDSIM_LOAD(read_support_format_raw);
  KFDSIM_LOAD(read_support_format_tar);
  KFDSIM_LOAD(read_support_format_zip);
  KFDSIM_LOAD(write_add_filter_gzip);
  KFDSIM_LOAD(write_close);
  KFDSIM_LOAD(write_data);
  KFDSIM_LOAD(write_free);
  KFDSIM_LOAD(write_header);
  KFDSIM_LOAD(write_new);
  KFDSIM_LOAD(write_open);
  KFDSIM_LOAD(write_set_bytes_in_last_block);
  KFDSIM_LOAD(write_set_format_filter_by_ext);
  KFDSIM_LOAD(write_set_format_raw);
#undef KFDSIM_LOAD
  // NOLINTEND(bugprone-macro-parentheses)
};

const Libarchive& load_libarchive();

}  // namespace kfdsim
