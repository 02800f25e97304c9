find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# NOMINSIZE: on a small array, the call itself is most of the time.
nanobind_add_module(_ndfold_core NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN ndfold
  apply.cpp
  attributes.cpp
  dlpack.cpp
  dtype.cpp
  errors.cpp
  module.cpp
  ndarray.cpp
  runtime.cpp
  tensor.cpp)
target_link_libraries(_ndfold_core PRIVATE ndfold Python::NumPy)
target_compile_options(_ndfold_core PRIVATE -Wall -Wextra)

install(TARGETS _ndfold_core LIBRARY DESTINATION ndfold)
