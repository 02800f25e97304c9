include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ndfold)

install(TARGETS ndfold ndfold_shared EXPORT ndfold-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ndfold TYPE INCLUDE)
install(EXPORT ndfold-targets NAMESPACE ndfold:: DESTINATION ${package_dir})

configure_file(cmake/ndfold-config.cmake.in ndfold-config.cmake @ONLY)
write_basic_package_version_file(ndfold-config-version.cmake COMPATIBILITY SameMajorVersion)
install(
  FILES ${PROJECT_BINARY_DIR}/ndfold-config.cmake ${PROJECT_BINARY_DIR}/ndfold-config-version.cmake
  DESTINATION ${package_dir})
