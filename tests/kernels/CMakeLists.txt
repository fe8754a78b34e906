include(${PROJECT_SOURCE_DIR}/cmake/Hip.cmake)

add_library(kfdsim_llvm_probes STATIC llvm_probes.cpp)
target_link_libraries(kfdsim_llvm_probes PUBLIC kfdsim_test_support kfdsim_sim_headers)

kfdsim_directory_tests(kernel_tests kfdsim_sim_harness kfdsim_llvm_probes dl)
target_sources(kernel_tests PRIVATE expressions.cpp raw_gpu.cpp)
add_dependencies(kernel_tests kfdsim)

kfdsim_hip_program(hip_suite ROCM 5 SOURCE programs/hip_suite.hip TARGETS gfx803 gfx900 gfx906 gfx908 gfx90a gfx1030)
kfdsim_hip_program(hip_suite_rocm6 ROCM 6 SOURCE programs/hip_suite.hip TARGETS gfx942 gfx1100 gfx1151 gfx1201)
kfdsim_hip_program(textures ROCM 5 SOURCE programs/textures.hip TARGETS gfx906 gfx1030)
kfdsim_hip_program(textures_rocm6 ROCM 6 SOURCE programs/textures.hip TARGETS gfx1100 gfx1201)
find_library(ROCRAND_LIBRARY rocrand)
target_compile_definitions(kernel_tests PRIVATE KFDSIM_ROCRAND_LIBRARY="${ROCRAND_LIBRARY}")
find_path(ROCPRIM_HEADERS rocprim/rocprim.hpp)
if(ROCRAND_LIBRARY AND ROCPRIM_HEADERS)
  kfdsim_hip_program(libraries ROCM 5 SOURCE programs/libraries.hip TARGETS gfx90a gfx1030 OPTIONS -Wno-\#warnings -lrocrand)
endif()
