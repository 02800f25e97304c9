# Fails if a kernel object defines a mergeable function outside its instruction set's namespace. The
# linker could give that copy to code that runs on a processor without those instructions.
execute_process(
  COMMAND ${NM} --defined-only --extern-only ${OBJECTS}
  OUTPUT_VARIABLE listing
  COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [TW] [^\n]+" functions "${listing}")
if(NOT functions)
  message(FATAL_ERROR "found no functions in ${OBJECTS}")
endif()
list(FILTER functions EXCLUDE REGEX "3cpu[0-9]+${ISA}")
if(functions)
  message(FATAL_ERROR "the ${ISA} kernels define shared functions: ${functions}")
endif()
