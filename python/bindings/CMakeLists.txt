find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# NOMINSIZE: on a small array, the call itself is most of the time.
nanobind_add_module(_ndfold_core NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN ndfold)
# module.cpp comes first, so that it owns NumPy's table.
ndfold_add_unit(_ndfold_core bindings SOURCES module.cpp *.cpp)
target_link_libraries(_ndfold_core PRIVATE ndfold Python::NumPy)
# For the table of statistics, and the extent of a tensor in memory.
target_include_directories(_ndfold_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(_ndfold_core PRIVATE -Wall -Wextra)

set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(LINUX)
  # Keeps the engine's symbols private, so that its calls are direct.
  target_link_options(_ndfold_core PRIVATE LINKER:--exclude-libs,ALL)
endif()

# The C++ tests cover the rest: the kernels, and undefined behaviour in the engine.
if(NDFOLD_PYTHON_SANITIZED)
  target_compile_options(ndfold PRIVATE -O1 -g1 -fsanitize=address)
  foreach(target _ndfold_core nanobind-static)
    target_compile_options(${target} PRIVATE -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
  endforeach()
  target_link_options(_ndfold_core PRIVATE -fsanitize=address,undefined)
endif()

install(TARGETS _ndfold_core LIBRARY DESTINATION ndfold)
