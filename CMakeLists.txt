cmake_minimum_required(VERSION 4.4)
project(kfdsim VERSION 0.1.0 LANGUAGES C CXX)

option(KFDSIM_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(KFDSIM_WERROR "Treat compiler warnings as errors" OFF)
option(KFDSIM_UNITY "Compile the sources of each directory as one file" ON)
option(KFDSIM_GLIBC_BASELINE "Build the preloaded library for glibc 2.28; packages require it" OFF)
set(KFDSIM_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")
set(conda_root $ENV{KFDSIM_CONDA})
if(NOT conda_root)
  set(conda_root $ENV{HOME}/.cache/kfdsim/conda)
endif()
set(KFDSIM_CONDA ${conda_root} CACHE PATH "Where scripts/setup puts the conda environments")

# Clang is accepted for libFuzzer builds, with GCC 16's standard library.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("#include <cstddef>
  static_assert(_GLIBCXX_RELEASE >= 16);
  int main() {}" KFDSIM_HAS_LIBSTDCXX_16)
if(NOT KFDSIM_HAS_LIBSTDCXX_16)
  unset(KFDSIM_HAS_LIBSTDCXX_16 CACHE)
  message(FATAL_ERROR "kfdsim requires GCC 16 or later, but ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} with an older standard library. "
    "Set CC and CXX to GCC 16, and configure an empty build directory.")
endif()

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
  # The cache is the including project's.
  add_compile_options(-O2)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${KFDSIM_WERROR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kfdsim)

# Designated initializers leave out fields on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(KFDSIM_SANITIZE)
  add_compile_options(-fsanitize=${KFDSIM_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${KFDSIM_SANITIZE})
  # Checks at each pointer access take a third of the compile time. So ASan's are calls, and only
  # the simulator, which computes addresses, has UBSan's (cmake/PreloadOptions.cmake).
  add_compile_options(-fno-sanitize=null,alignment,vptr,pointer-overflow
    $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
endif()
# Hosts and container images may have an older C++ runtime than GCC 16's, or none.
add_link_options(-static-libstdc++ -static-libgcc LINKER:--exclude-libs=ALL)

find_package(PkgConfig REQUIRED)
include(cmake/Helpers.cmake)
include(cmake/PreloadOptions.cmake)

set(modules common schemas configs generator control validators fuse launcher sim cli library)
if(KFDSIM_BUILD_TESTS)
  enable_testing()
  list(APPEND modules tests bench tools)
endif()
foreach(module IN LISTS modules)
  add_subdirectory(${module})
endforeach()
include(cmake/Install.cmake)
