# Defines ndfold::shared. It is linked from the static library, so that nothing is compiled twice.
file(CONFIGURE OUTPUT no_source.cpp CONTENT "")
add_library(ndfold_shared SHARED ${PROJECT_BINARY_DIR}/no_source.cpp)
add_library(ndfold::shared ALIAS ndfold_shared)
target_link_libraries(ndfold_shared PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,ndfold>)
target_compile_features(ndfold_shared PUBLIC cxx_std_20)
target_include_directories(ndfold_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(
  ndfold_shared PROPERTIES OUTPUT_NAME ndfold EXPORT_NAME shared VERSION ${PROJECT_VERSION}
                           SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(LINUX)
  # The pool's threads outlive a dlclose, so their code must stay.
  target_link_options(ndfold_shared PRIVATE LINKER:-z,nodelete)
endif()
