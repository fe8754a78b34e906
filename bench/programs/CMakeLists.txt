# The host's side is the baseline, so it must stay scalar.
include(${PROJECT_SOURCE_DIR}/cmake/Hip.cmake)
kfdsim_hip_program(timed_kernels ROCM 6 SOURCE timed_kernels.hip TARGETS gfx90a gfx942 gfx1100 gfx1201
  OPTIONS -Xarch_host -fno-vectorize -Xarch_host -fno-slp-vectorize -lm)
