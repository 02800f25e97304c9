find_package(GTest REQUIRED)
find_package(Threads REQUIRED)
find_library(MPFR_LIBRARY mpfr REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(ndfold_tests ${sources})
target_include_directories(ndfold_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Tests include the engine's headers, whose error-free arithmetic must not be fused.
target_compile_options(ndfold_tests PRIVATE -ffp-contract=off -Wall -Wextra)
target_link_libraries(
  ndfold_tests PRIVATE ndfold GTest::gmock GTest::gtest_main Threads::Threads ${MPFR_LIBRARY})
gtest_discover_tests(ndfold_tests)

foreach(isa avx2 avx512)
  if(TARGET ndfold_${isa})
    add_test(
      NAME Kernels.KeepToTheirNamespace/${isa}
      COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DISA=${isa} "-DOBJECTS=$<TARGET_OBJECTS:ndfold_${isa}>"
              -P ${CMAKE_CURRENT_SOURCE_DIR}/kernel_symbols.cmake)
  endif()
endforeach()
