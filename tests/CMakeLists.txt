find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB directories CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(directory IN LISTS directories)
  cmake_path(GET directory PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()
