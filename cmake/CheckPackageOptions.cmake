# CPack runs this before it builds a package.
if(NOT CPACK_KFDSIM_GLIBC_BASELINE)
  message(FATAL_ERROR "Packages require a preloaded library that loads under glibc 2.28. Run "
    "`scripts/setup glibc-2.28`, configure with -DKFDSIM_GLIBC_BASELINE=ON, and build again.")
endif()
