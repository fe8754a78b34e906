kfdsim_directory_tests(tools_tests)
add_dependencies(tools_tests kfdsim)
add_test(NAME Conformance.Runner COMMAND python3 -B -m unittest test_runner
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/conformance)
