find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources module.cpp)

# NOMINSIZE: on a small array, the call itself is most of the time. module.cpp comes first, so that
# it still owns NumPy's table in a unity build.
nanobind_add_module(_ndfold_core NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN ndfold module.cpp ${sources})
target_link_libraries(_ndfold_core PRIVATE ndfold Python::NumPy)
target_compile_options(_ndfold_core PRIVATE -Wall -Wextra)

# Parsing the headers once more than halves the build. Outside pip, our own files keep a compile
# command each, for clang-tidy.
set(one_unit UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_target_properties(nanobind-static PROPERTIES ${one_unit})
if(SKBUILD)
  set_target_properties(_ndfold_core PROPERTIES ${one_unit})
endif()
if(LINUX)
  # Keeps the engine's symbols private, so that its calls are direct.
  target_link_options(_ndfold_core PRIVATE LINKER:--exclude-libs,ALL)
endif()

install(TARGETS _ndfold_core LIBRARY DESTINATION ndfold)
