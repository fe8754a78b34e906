// HIP programs as users write them. Each scenario checks its own results.
#include "tests/kernels/programs/program.h"

#include "tests/kernels/programs/suite_math.h"
#include "tests/kernels/programs/suite_matrix.h"
#include "tests/kernels/programs/suite_runtime.h"
#include "tests/kernels/programs/suite_waves.h"

int main(int argc, char** argv) {
  using namespace kfdsim::test;
  return run_scenarios(argc, argv,
                       {{"memset", test_memset},
                        {"memcpy", test_memcpy},
                        {"streams", test_streams},
                        {"events", test_events},
                        {"managed", test_managed_memory},
                        {"two_gpus", test_two_gpus},
                        {"grids", test_grids},
                        {"printf", test_printf},
                        {"assert", test_failed_assert},
                        {"fault", test_memory_fault},
                        {"module", run_module},
                        {"unnamed_kernels", dump_unnamed_kernels},
                        {"math", test_math_functions},
                        {"division", test_division},
                        {"halves", test_half_precision},
                        {"shuffles", test_shuffles},
                        {"atomics", test_atomics},
                        {"lds", test_lds},
                        {"scratch", test_scratch},
                        {"spin", test_spin_wait},
                        {"cooperative", test_cooperative_launch},
                        {"clocks", test_clock},
                        {"busy", test_busy_percent},
                        {"matrix", test_matrix_instructions},
                        {"wide_words", test_wide_access_atomicity}});
}
