pkg_check_modules(flatbuffers REQUIRED flatbuffers)
find_program(FLATC flatc REQUIRED)
# Static if available: a shared library slows each start, and its soname differs by distribution.
find_library(KFDSIM_FLATBUFFERS NAMES libflatbuffers.a flatbuffers HINTS ${flatbuffers_LIBDIR} REQUIRED)

file(GLOB schemas CONFIGURE_DEPENDS *.fbs)
set(out ${PROJECT_BINARY_DIR}/generated/schemas)
file(MAKE_DIRECTORY ${out})

foreach(tool generate_keys resolve_schema)
  add_executable(kfdsim_${tool} ${tool}.cpp)
  target_include_directories(kfdsim_${tool} SYSTEM PRIVATE ${flatbuffers_INCLUDE_DIRS})
  target_compile_options(kfdsim_${tool} PRIVATE -O0)
  set_target_properties(kfdsim_${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
target_link_libraries(kfdsim_resolve_schema PRIVATE ${KFDSIM_FLATBUFFERS})

add_custom_command(
  OUTPUT ${out}/machine_generated.h
  BYPRODUCTS machine.bfbs
  COMMAND kfdsim_resolve_schema ${CMAKE_CURRENT_SOURCE_DIR}/machine.fbs machine.bfbs
  COMMAND ${FLATC} --cpp --scoped-enums --gen-object-api --gen-all -o ${out} machine.bfbs
  DEPENDS kfdsim_resolve_schema ${schemas}
  VERBATIM)
add_custom_command(
  OUTPUT ${out}/config.bfbs ${out}/config_keys.inc ${out}/config_assignments.inc
  COMMAND ${FLATC} --binary --schema --bfbs-comments -o ${out} ${CMAKE_CURRENT_SOURCE_DIR}/config.fbs
  COMMAND kfdsim_generate_keys ${out}/config.bfbs ${out}/config_keys.inc ${out}/config_assignments.inc
  DEPENDS kfdsim_generate_keys ${schemas}
  VERBATIM)
add_custom_target(kfdsim_generate_schemas DEPENDS ${out}/machine_generated.h ${out}/config.bfbs)

add_library(kfdsim_schemas INTERFACE)
kfdsim_export_headers(kfdsim_schemas INTERFACE schemas/machine.h)
target_include_directories(kfdsim_schemas SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
add_dependencies(kfdsim_schemas kfdsim_generate_schemas)
