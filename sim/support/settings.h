// The environment variables that configure the preloaded library.
#pragma once

#include <climits>

namespace kfdsim::sim {

// Fixed arrays, because the first use can be in a call from the client's allocator.
struct Settings {
  char state_directory[PATH_MAX];  // KFDSIM_STATE
  char tree[PATH_MAX];             // KFDSIM_TREE
  char trace_file[PATH_MAX];       // KFDSIM_TRACE
  char visible[PATH_MAX];          // KFDSIM_VISIBLE; "all" when it is unset or empty
  char counters_file[PATH_MAX];    // KFDSIM_COUNTERS
  char traced_wave[PATH_MAX];      // KFDSIM_TRACE_WAVE
  char vectors[32];                // KFDSIM_VECTORS, unparsed
  char threads[32];                // KFDSIM_THREADS, unparsed
  bool redirect;                   // KFDSIM_REDIRECT
};

const Settings& get_settings();

// The widest host vector instructions that kernels may use. `automatic` sets no limit.
enum class VectorWidth { portable, avx2, avx512, automatic };

inline constexpr unsigned kMaxThreadCount = 1024;

// These parse their variable on first use, so a program that uses no GPU prints nothing. An
// invalid value causes one warning, and is treated as unset.
VectorWidth get_vector_width();
// Returns 0 if KFDSIM_THREADS is unset or 0.
unsigned get_thread_count();

}  // namespace kfdsim::sim
