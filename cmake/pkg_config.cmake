# Writes and installs ndfold.pc. Its paths start from its own folder, since `cmake --install --prefix`
# chooses the prefix only later.
set(pc_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH prefix_from_pc_file ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" prefix_from_pc_file ${prefix_from_pc_file})
cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})

# A C program that links statically has to name the C++ runtime.
set(pc_private_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER pc_private_libraries INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
list(TRANSFORM pc_private_libraries PREPEND -l)
list(APPEND pc_private_libraries -pthread)
if(NDFOLD_CUDA)
  list(PREPEND pc_private_libraries -L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -ldl -lrt)
endif()
list(JOIN pc_private_libraries " " pc_private_libraries)

configure_file(cmake/ndfold.pc.in ndfold.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ndfold.pc DESTINATION ${pc_dir})
