# The hook links this without the generator.
kfdsim_directory_library(kfdsim_socket kfdsim_common kfdsim_state)
