add_subdirectory(isa)

add_library(kfdsim_sim_headers INTERFACE)
kfdsim_export_headers(kfdsim_sim_headers INTERFACE sim)
target_link_libraries(kfdsim_sim_headers INTERFACE kfdsim_schemas kfdsim_state kfdsim_opcodes)
add_library(kfdsim_sim_options INTERFACE)
target_link_libraries(kfdsim_sim_options INTERFACE kfdsim_sim_headers kfdsim_preload_options)

# The driver and its GPUs, which tests link directly.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/sim/(preload|exec|compute/operations/lanes)/[^/]*$")
add_library(kfdsim_sim OBJECT ${sources})
kfdsim_unite(kfdsim_sim)
target_link_libraries(kfdsim_sim PRIVATE kfdsim_sim_options)

# ThreadSanitizer's call at each function's exit would prevent the handlers' tail calls. Without it,
# reports show only the innermost frame.
if(KFDSIM_SANITIZE MATCHES thread)
  target_compile_options(kfdsim_sim_options INTERFACE --param=tsan-instrument-func-entry-exit=0)
endif()

# Lane operations are compiled once for each vector width. Each width's objects are then linked into
# one whose only global symbol is its entry point. Otherwise the linker could pick its copy of a
# shared inline function for code that runs on a CPU without those instructions.
set(sim_objects $<TARGET_OBJECTS:kfdsim_sim>)
file(GLOB sources CONFIGURE_DEPENDS compute/operations/lanes/*.cpp)
function(kfdsim_add_lane_operations vectors)
  set(name kfdsim_lanes_${vectors})
  set(entry kfdsim_add_${vectors}_operations)
  add_library(${name} OBJECT ${sources})
  kfdsim_unite(${name})
  target_link_libraries(${name} PRIVATE kfdsim_sim_options)
  target_compile_definitions(${name} PRIVATE KFDSIM_VECTORS=${vectors} KFDSIM_VECTORS_ENTRY=${entry})
  # Operations combine conditions with | and &, so that there is no branch to stop the vectoriser.
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O3> -fno-trapping-math ${ARGN}
    $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>
    -Wno-psabi -Wno-bitwise-instead-of-logical -Wno-bitwise-conditional-parentheses -Wno-unknown-pragmas)
  if(ARGN)
    # These passes would put branches back in. The linter sees only the portable build.
    target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-thread-jumps -fno-split-paths
      -fno-ivopts -fno-tree-pre -fno-tree-sink -fno-tree-loop-distribute-patterns>)
    set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
  set(object ${CMAKE_CURRENT_BINARY_DIR}/lanes_${vectors}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${object} $<TARGET_OBJECTS:${name}>
    COMMAND ${CMAKE_OBJCOPY} --keep-global-symbol=${entry} ${object}
    DEPENDS ${name} $<TARGET_OBJECTS:${name}> COMMAND_EXPAND_LISTS VERBATIM)
  set(sim_objects ${sim_objects} ${object} PARENT_SCOPE)
endfunction()
kfdsim_add_lane_operations(portable)
kfdsim_add_lane_operations(avx2 -march=x86-64-v3 -mno-vzeroupper)
kfdsim_add_lane_operations(avx512 -march=x86-64-v4 -mno-vzeroupper -mprefer-vector-width=512)
add_library(kfdsim_simulator STATIC ${sim_objects})
target_link_libraries(kfdsim_simulator PUBLIC kfdsim_sim_headers)

add_subdirectory(exec)

file(GLOB sources CONFIGURE_DEPENDS preload/*.cpp)
add_library(kfdsim_preload MODULE ${sources} ${sim_objects})
set_target_properties(kfdsim_preload PROPERTIES OUTPUT_NAME kfdsim-preload)
target_link_libraries(kfdsim_preload PRIVATE kfdsim_sim_options pthread dl)
# Naming libc itself keeps glibc's loader out of the dependencies, where musl would fail to find it.
target_link_options(kfdsim_preload PRIVATE -nolibc)
target_link_libraries(kfdsim_preload PRIVATE -l:libc.so.6)
# Old headers define stat and its kin inline, which would displace our definitions.
target_compile_definitions(kfdsim_preload PRIVATE __NO_INLINE__)
target_compile_options(kfdsim_preload PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-missing-attributes>)
target_link_options(kfdsim_preload PRIVATE ${KFDSIM_BASELINE_LINK_OPTIONS}
  LINKER:--gc-sections,--as-needed,--strip-debug,-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/preload/exports.map)
if(KFDSIM_GLIBC_BASELINE)
  add_custom_command(TARGET kfdsim_preload POST_BUILD
    COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:kfdsim_preload> -DREADELF=${CMAKE_READELF}
      -P ${PROJECT_SOURCE_DIR}/cmake/CheckGlibcBaseline.cmake)
endif()

cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL add_dependencies kfdsim kfdsim_preload)


