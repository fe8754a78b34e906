# The program finds its other files at ../lib/kfdsim, so the installed tree can be moved.
install(TARGETS kfdsim DESTINATION bin)
install(TARGETS kfdsim_preload kfdsim_hook DESTINATION lib/kfdsim)
install(FILES schemas/config.schema.json DESTINATION share/kfdsim)
install(PROGRAMS scripts/capture.sh DESTINATION share/kfdsim)
install(FILES README.md DESTINATION share/doc/kfdsim)
install(FILES LICENSE DESTINATION share/doc/kfdsim RENAME copyright)
install(DIRECTORY docs DESTINATION share/doc/kfdsim)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The kfdsim authors")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "AMD GPUs for machines that have none")
  set(CPACK_PACKAGE_DESCRIPTION "Shows the KFD, DRM and PCI trees of the amdgpu driver and answers
/dev/kfd from a simulator, so that unmodified ROCm finds a GPU.")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # An ordinary user's `kfdsim mount` runs fusermount3.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS fuse3)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS rocminfo)
  include(CPack)
endif()
