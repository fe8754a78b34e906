# kfdsim_opcodes: the generated Opcode enum and OpcodeInfo table.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
file(GLOB inputs CONFIGURE_DEPENDS table/*.txt ${PROJECT_SOURCE_DIR}/tools/opcode_table/*.py)
set(output ${CMAKE_CURRENT_BINARY_DIR}/include/generated)
add_custom_command(OUTPUT table.stamp BYPRODUCTS ${output}/opcode.h ${output}/opcode_table.inc
  COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/opcode_table/main.py
    ${CMAKE_CURRENT_SOURCE_DIR}/table ${output}
  COMMAND ${CMAKE_COMMAND} -E touch table.stamp
  DEPENDS ${inputs} COMMENT "Generating the opcode table" VERBATIM)
add_custom_target(kfdsim_generate_opcodes DEPENDS table.stamp)

add_library(kfdsim_opcodes INTERFACE)
target_include_directories(kfdsim_opcodes INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/include)
add_dependencies(kfdsim_opcodes kfdsim_generate_opcodes)
