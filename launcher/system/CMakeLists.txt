# Mounts, namespaces and processes. The hook links this without the generator or libfuse.
kfdsim_directory_library(kfdsim_system kfdsim_common kfdsim_state)
