# C programs, built against the installed package.
cmake_minimum_required(VERSION 3.25)
# The library is C++, so its runtime is linked too.
project(ndfold_c_tests LANGUAGES C CXX)

set(GGML_PREFIX "" CACHE PATH "Where libggml is installed, for the test of the graph header")

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

find_package(ndfold 0.1 REQUIRED)

add_executable(ggml_api_test ggml_api_test.c)
target_link_libraries(ggml_api_test PRIVATE ndfold::ndfold)

if(GGML_PREFIX)
  find_library(GGML_BASE ggml-base HINTS ${GGML_PREFIX}/lib REQUIRED)
  find_library(GGML_CPU ggml-cpu HINTS ${GGML_PREFIX}/lib REQUIRED)
  add_executable(ggml_graph_test ggml_graph_test.c)
  target_include_directories(ggml_graph_test SYSTEM PRIVATE ${GGML_PREFIX}/include)
  target_link_libraries(ggml_graph_test PRIVATE ndfold::ndfold ${GGML_CPU} ${GGML_BASE})
endif()
