# cmake -DLIBRARY=FILE -DREADELF=PROGRAM -P: fails, and deletes LIBRARY, if it imports a symbol
# version later than glibc 2.28's.
execute_process(COMMAND ${READELF} --version-info ${LIBRARY} OUTPUT_VARIABLE versions
  COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "GLIBC_[0-9.]+" versions "${versions}")
list(SORT versions COMPARE NATURAL)
list(POP_BACK versions latest)
string(REPLACE GLIBC_ "" latest "${latest}")
if(NOT latest OR latest VERSION_GREATER 2.28)
  file(REMOVE ${LIBRARY})
  message(FATAL_ERROR "KFDSIM_GLIBC_BASELINE is ON, but ${LIBRARY} requires glibc ${latest}.")
endif()
