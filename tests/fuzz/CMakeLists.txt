# libFuzzer targets, which scripts/fuzz builds and runs. Other builds list them only for the linter.
function(kfdsim_fuzzer name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  kfdsim_export_headers(fuzz_${name} PRIVATE tests/fuzz)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

kfdsim_fuzzer(configs kfdsim_validators)
kfdsim_fuzzer(dumps kfdsim_validators)
kfdsim_fuzzer(links kfdsim_validators)
kfdsim_fuzzer(packets kfdsim_sim_harness)
kfdsim_fuzzer(code kfdsim_exec)
