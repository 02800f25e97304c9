# Eigen is the system's, or else that of the cmeel-eigen wheel, which pip installs for the build.
find_package(Eigen3 NO_MODULE QUIET)
if(NOT Eigen3_FOUND)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.metadata as m; print(m.distribution('cmeel-eigen').locate_file('cmeel.prefix'))"
    OUTPUT_VARIABLE wheel_prefix
    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(Eigen3 NO_MODULE REQUIRED HINTS "${wheel_prefix}")
endif()
