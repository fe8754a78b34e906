# The preloaded library links this too.
kfdsim_directory_library(kfdsim_state kfdsim_common_headers)
target_link_libraries(kfdsim_state PRIVATE kfdsim_preload_options)
