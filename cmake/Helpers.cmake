# kfdsim_unite(TARGET): compiles the target's sources as one file for each directory. Most of a source's
# time goes to the headers that they all share, so this builds and lints much faster.
function(kfdsim_unite target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME directory)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${directory})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KFDSIM_UNITY} UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  # So that the linker can still leave out what a program does not use.
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)
  target_link_options(${target} PRIVATE LINKER:--gc-sections)
endfunction()

# kfdsim_export_headers(TARGET SCOPE PATH...): lets TARGET, and with SCOPE PUBLIC or INTERFACE the
# targets that link it, include these files or directories by their paths from the repository root.
# The include directory holds symbolic links to just those paths, so an include of a module that a
# target does not link fails to compile.
function(kfdsim_export_headers target scope)
  set(root ${PROJECT_BINARY_DIR}/include/${target})
  foreach(path IN LISTS ARGN)
    cmake_path(GET path PARENT_PATH parent)
    file(MAKE_DIRECTORY ${root}/${parent})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${root}/${path} SYMBOLIC)
  endforeach()
  target_include_directories(${target} ${scope} ${root})
endfunction()

# kfdsim_directory_library(NAME LIBRARIES... [EXCLUDE SUBDIRECTORY...]): a static library of every
# source below this directory.
function(kfdsim_directory_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" EXCLUDE)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  foreach(subdirectory IN LISTS arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "/${subdirectory}/[^/]*$")
  endforeach()
  add_library(${name} STATIC ${sources})
  kfdsim_unite(${name})
  file(RELATIVE_PATH directory ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  kfdsim_export_headers(${name} PUBLIC ${directory})
  target_link_libraries(${name} PUBLIC ${arg_UNPARSED_ARGUMENTS})
endfunction()

# kfdsim_directory_tests(NAME LIBRARIES...): one GoogleTest program of this directory's *_test.cpp files.
function(kfdsim_directory_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name} ${sources})
  kfdsim_unite(${name})
  # Optimising test bodies costs far more build time than it saves.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE kfdsim_test_support GTest::gtest_main ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()
