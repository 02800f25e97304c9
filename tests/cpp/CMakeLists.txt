find_package(Threads REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
if(CMAKE_CROSSCOMPILING)
  # The host's libraries do not fit. The tests that need MPFR check scalar code alone.
  add_subdirectory(${NDFOLD_GOOGLETEST_SOURCES} googletest EXCLUDE_FROM_ALL)
  list(FILTER sources EXCLUDE REGEX "/(exact|exp_log)_test.cpp$")
else()
  find_package(GTest REQUIRED)
  find_library(MPFR_LIBRARY mpfr REQUIRED)
endif()

add_executable(ndfold_tests ${sources})
target_include_directories(ndfold_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Tests include the engine's headers, whose error-free arithmetic must not be fused.
target_compile_options(ndfold_tests PRIVATE -ffp-contract=off -Wall -Wextra)
target_link_libraries(
  ndfold_tests PRIVATE ndfold GTest::gmock GTest::gtest_main Threads::Threads ${MPFR_LIBRARY})
target_precompile_headers(ndfold_tests PRIVATE <gmock/gmock.h> <ndfold/ndfold.h>)
target_compile_options(ndfold_tests PRIVATE $<$<CONFIG:Release>:-O1>)
gtest_discover_tests(ndfold_tests DISCOVERY_MODE PRE_TEST)

add_executable(ndfold_digests digests.cpp)
target_link_libraries(ndfold_digests PRIVATE ndfold)

foreach(isa avx2 avx512)
  if(TARGET ndfold_${isa})
    add_test(
      NAME Kernels.KeepToTheirNamespace/${isa}
      COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DISA=${isa} "-DOBJECTS=$<TARGET_OBJECTS:ndfold_${isa}>"
              -P ${CMAKE_CURRENT_SOURCE_DIR}/kernel_symbols.cmake)
  endif()
endforeach()
