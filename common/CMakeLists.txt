find_package(nlohmann_json REQUIRED)
kfdsim_directory_library(kfdsim_common)
target_link_libraries(kfdsim_common PRIVATE nlohmann_json::nlohmann_json)

# For code that the preloaded library compiles, which uses only the inline parts.
add_library(kfdsim_common_headers INTERFACE)
kfdsim_export_headers(kfdsim_common_headers INTERFACE common)
