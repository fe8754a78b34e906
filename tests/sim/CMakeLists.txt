add_library(kfdsim_sim_harness STATIC harness.cpp)
target_link_libraries(kfdsim_sim_harness PUBLIC kfdsim_simulator kfdsim_schemas kfdsim_test_support)

add_executable(sim_scenarios programs/sim_scenarios.cpp)
target_compile_options(sim_scenarios PRIVATE -O0)
target_link_libraries(sim_scenarios PRIVATE kfdsim_sim_harness)
set_target_properties(sim_scenarios PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

kfdsim_directory_tests(sim_tests kfdsim_sim_harness)
target_compile_definitions(sim_tests PRIVATE
  KFDSIM_SCENARIOS_PROGRAM="$<TARGET_FILE:sim_scenarios>"
  KFDSIM_PRELOAD_LIBRARY="$<TARGET_FILE:kfdsim_preload>")
add_dependencies(sim_tests sim_scenarios kfdsim_preload)
if(KFDSIM_SANITIZE)
  set_target_properties(sim_tests PROPERTIES UNITY_BUILD ON)
endif()
# linux/kfd_ioctl.h includes drm/drm.h, which Debian 12 has only as libdrm/drm.h.
file(CONFIGURE OUTPUT uapi/drm/drm.h CONTENT "#include <libdrm/drm.h>\n")
target_include_directories(sim_tests SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/uapi)
