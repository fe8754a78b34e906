find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kfdsim ${sources})
kfdsim_unite(kfdsim)
kfdsim_export_headers(kfdsim PRIVATE cli)
# CLI11 is slow to compile, and no subcommand's change should have to wait for it.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(kfdsim PRIVATE KFDSIM_VERSION="${PROJECT_VERSION}")
target_link_libraries(kfdsim PRIVATE kfdsim_exec kfdsim_validators kfdsim_launcher CLI11::CLI11)

add_custom_command(TARGET kfdsim POST_BUILD WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
  COMMAND kfdsim manual -o kfdsim.1 COMMAND gzip -9fn kfdsim.1)
