include_guard()
find_program(HIPCC hipcc)
find_program(HIP_CLANG clang++-19)

# kfdsim_hip_program(NAME ROCM 5|6 SOURCE FILE TARGETS gfx... [OPTIONS ...]): builds a HIP program
# into this directory, for Debian's ROCm 5.2 or conda-forge's 6.3. Does nothing where that is missing.
function(kfdsim_hip_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ROCM;SOURCE" "TARGETS;OPTIONS")
  set(rocm6 ${KFDSIM_CONDA}/rocm-6.3.3)
  if(NOT HIPCC)
    return()
  elseif(arg_ROCM EQUAL 5)
    set(command ${HIPCC})
  elseif(HIP_CLANG AND EXISTS ${rocm6}/lib/libamdhip64.so)
    # conda-forge has no HIP headers, but 6.3 still serves programs built with Debian's.
    set(command ${HIP_CLANG} -DKFDSIM_ROCM6 --rocm-path=${rocm6} --rocm-device-lib-path=${rocm6}/lib/amdgcn/bitcode
      -L${rocm6}/lib -Wl,-rpath,${rocm6}/lib,--allow-shlib-undefined -lamdhip64 -x hip)
  else()
    return()
  endif()
  list(TRANSFORM arg_TARGETS PREPEND --offload-arch=)
  # These compilers write no dependency file when they also link.
  cmake_path(GET arg_SOURCE PARENT_PATH directory)
  file(GLOB headers ${CMAKE_CURRENT_SOURCE_DIR}/${directory}/*.h ${PROJECT_SOURCE_DIR}/tests/kernels/programs/program.h)
  add_custom_command(OUTPUT ${name}.stamp BYPRODUCTS ${name}
    COMMAND ${command} -std=c++17 -O2 -Wall $<$<BOOL:${KFDSIM_WERROR}>:-Werror> -I${PROJECT_SOURCE_DIR} ${arg_TARGETS}
      ${CMAKE_CURRENT_SOURCE_DIR}/${arg_SOURCE} -o ${name} ${arg_OPTIONS}
    COMMAND ${CMAKE_COMMAND} -E touch ${name}.stamp
    DEPENDS ${arg_SOURCE} ${headers} COMMENT "Building HIP program ${name}" COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(hip_${name} ALL DEPENDS ${name}.stamp)
endfunction()
