# Each source here is one program, build/bench/NAME, which prints ratios measured in one run.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE kfdsim_test_support kfdsim_generator)
  kfdsim_export_headers(bench_${name} PRIVATE bench)
  set_target_properties(bench_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endforeach()

# This one is a client of the HSA runtime.
if(HSA_LIBRARY)
  target_link_libraries(bench_queues PRIVATE ${HSA_LIBRARY})
else()
  set_target_properties(bench_queues PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

add_subdirectory(programs)
