# kfdsim_preload_options: how all code of the preloaded library is compiled. The library is loaded
# into other people's images, so KFDSIM_GLIBC_BASELINE builds it against glibc 2.28 and against a
# C++ runtime that was built for that glibc.
add_library(kfdsim_preload_options INTERFACE)
target_link_libraries(kfdsim_preload_options INTERFACE kfdsim_common_headers)
target_compile_options(kfdsim_preload_options INTERFACE
  -fPIC -fvisibility=hidden -ffunction-sections -U_FORTIFY_SOURCE -fno-math-errno -ffp-contract=off)
# Handlers pass no local variable to their tail calls. GCC's guess that they may is wrong in
# unoptimised builds; its warning for a definite case stays on.
target_compile_options(kfdsim_preload_options INTERFACE
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-musttail-local-addr>)
if(KFDSIM_SANITIZE MATCHES undefined)
  target_compile_options(kfdsim_preload_options INTERFACE -fsanitize=null,alignment,pointer-overflow)
endif()
if(NOT KFDSIM_GLIBC_BASELINE)
  return()
endif()

set(environment ${KFDSIM_CONDA}/glibc-2.28)
file(GLOB baseline_gcc ${environment}/lib/gcc/*/16.*)
file(GLOB baseline_sysroot ${environment}/*/sysroot)
if(KFDSIM_SANITIZE)
  message(FATAL_ERROR "KFDSIM_GLIBC_BASELINE cannot be combined with KFDSIM_SANITIZE.")
elseif(NOT baseline_gcc OR NOT baseline_sysroot)
  message(FATAL_ERROR "KFDSIM_GLIBC_BASELINE is ON, but ${environment} does not hold GCC 16 and a "
    "glibc 2.28 sysroot. Run `scripts/setup glibc-2.28`, which requires micromamba.")
endif()
file(GLOB target_headers ${baseline_gcc}/include/c++/*-linux-gnu)
pkg_get_variable(flatbuffers_headers flatbuffers includedir)
target_compile_options(kfdsim_preload_options INTERFACE --sysroot=${baseline_sysroot} -nostdinc++
  -isystem${baseline_gcc}/include/c++ -isystem${target_headers} -idirafter${flatbuffers_headers})
set(KFDSIM_BASELINE_LINK_OPTIONS --sysroot=${baseline_sysroot} -B${baseline_sysroot}/usr/lib64
  -L${baseline_gcc} -L${baseline_sysroot}/usr/lib64 -L${baseline_sysroot}/lib64)
