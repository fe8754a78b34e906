find_package(nlohmann_json REQUIRED)

add_subdirectory(system)
kfdsim_directory_library(kfdsim_launcher kfdsim_fuse kfdsim_system EXCLUDE hook system)
target_link_libraries(kfdsim_launcher PRIVATE nlohmann_json::nlohmann_json)

# Container runtimes run the hook on hosts that may lack our shared libraries, so it is static.
file(GLOB sources CONFIGURE_DEPENDS hook/*.cpp)
add_executable(kfdsim_hook ${sources})
kfdsim_unite(kfdsim_hook)
kfdsim_export_headers(kfdsim_hook PRIVATE launcher)
target_link_libraries(kfdsim_hook PRIVATE kfdsim_system kfdsim_socket nlohmann_json::nlohmann_json)
set_target_properties(kfdsim_hook PROPERTIES
  OUTPUT_NAME kfdsim-hook RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
if(NOT KFDSIM_SANITIZE)
  target_link_options(kfdsim_hook PRIVATE -static)
endif()
