# Static if available: a shared library slows each start, and its soname differs by distribution.
find_library(KFDSIM_YAML_CPP NAMES libyaml-cpp.a yaml-cpp REQUIRED)
kfdsim_directory_library(kfdsim_generator kfdsim_schemas kfdsim_common)
target_link_libraries(kfdsim_generator PRIVATE kfdsim_configs ${KFDSIM_YAML_CPP} ${KFDSIM_FLATBUFFERS})
