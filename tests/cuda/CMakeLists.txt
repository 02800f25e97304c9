# The CUDA back end's own sources, compiled as C++ against the emulator. They define every symbol of the
# library's back end or its stand-in, so the linker takes neither.
find_package(GTest REQUIRED)
include(GoogleTest)
include(${PROJECT_SOURCE_DIR}/src/cuda/sources.cmake)

set_source_files_properties(${ndfold_cuda_kernel_sources} PROPERTIES LANGUAGE CXX)
add_executable(
  ndfold_emulated_cuda_tests
  ${ndfold_cuda_host_sources}
  ${ndfold_cuda_kernel_sources}
  emulator/blocks.cpp
  emulator/runtime.cpp
  device_test.cpp
  same_bits_test.cpp)
ndfold_configure(ndfold_emulated_cuda_tests)
target_include_directories(ndfold_emulated_cuda_tests BEFORE PRIVATE emulator)
target_compile_options(ndfold_emulated_cuda_tests PRIVATE -O1 -fno-strict-aliasing)
target_link_libraries(ndfold_emulated_cuda_tests PRIVATE ndfold GTest::gmock GTest::gtest_main)
gtest_discover_tests(ndfold_emulated_cuda_tests DISCOVERY_MODE PRE_TEST)
