add_library(kfdsim_test_support STATIC sandbox.cpp support.cpp)
kfdsim_export_headers(kfdsim_test_support PUBLIC tests)
target_link_libraries(kfdsim_test_support PUBLIC GTest::gmock kfdsim_common)
target_compile_definitions(kfdsim_test_support PUBLIC
  KFDSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}" KFDSIM_BINARY_DIR="${PROJECT_BINARY_DIR}")
