# The CUDA back end's own sources, compiled as C++ against the emulator. They define every symbol of the
# library's back end or its stand-in, so the linker takes neither.
include(${PROJECT_SOURCE_DIR}/src/cuda/sources.cmake)

set(target ndfold_emulated_cuda_tests)
add_executable(${target})
set_source_files_properties(${ndfold_cuda_kernel_sources} PROPERTIES LANGUAGE CXX)
ndfold_add_unit(${target} kernels SOURCES ${ndfold_cuda_kernel_sources})
ndfold_add_unit(
  ${target} host SOURCES ${ndfold_cuda_host_sources} emulator/*.cpp
  OPTIONS [[-DNDFOLD_CUDA_ARCHITECTURES="80-real,90"]])
ndfold_add_unit(${target} tests SOURCES *_test.cpp OPTIONS -O0)
ndfold_configure(${target})
target_include_directories(${target} BEFORE PRIVATE emulator)
target_compile_options(${target} PRIVATE -O1 -fno-strict-aliasing)
target_link_libraries(${target} PRIVATE ndfold ndfold_googletest)
gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST)
