#include "validators/dumps/libarchive.h"

#include <dlfcn.h>

#include "common/error.h"

namespace kfdsim {

void* load_libarchive_symbol(const char* name) {
  constexpr const char* kSoname = "libarchive.so.13";
  static void* const library = ::dlopen(kSoname, RTLD_LAZY);
  if (library == nullptr) throw_error("reading or writing this file needs {}; install it", kSoname);
  void* symbol = ::dlsym(library, name);
  if (symbol == nullptr) throw_error("{} has no symbol {}; upgrade it", kSoname, name);
  return symbol;
}

const Libarchive& load_libarchive() {
  static const Libarchive functions;
  return functions;
}

}  // namespace kfdsim
