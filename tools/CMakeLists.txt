# scripts/derive-opcodes builds and runs this.
add_executable(derive_opcodes EXCLUDE_FROM_ALL derive_opcodes.cpp)
target_link_libraries(derive_opcodes PRIVATE kfdsim_llvm_probes)
set_target_properties(derive_opcodes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
