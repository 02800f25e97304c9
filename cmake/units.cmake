include_guard()

option(NDFOLD_UNITY "Compile related sources as one unit, which halves a build from scratch" ON)

# ndfold_add_unit(<target> <name> SOURCES <pattern>... [OPTIONS <option>...])
#
# Adds the sources to the target as one unit of compilation, with options of its own. A source belongs
# to the first unit that names it. CMake's UNITY_BUILD leaves out every source that has options, and
# says nothing of options for a file that has moved. Here a pattern that matches nothing is an error.
function(ndfold_add_unit target name)
  cmake_parse_arguments(PARSE_ARGV 2 unit "" "" "SOURCES;OPTIONS")
  set(sources)
  foreach(pattern IN LISTS unit_SOURCES)
    file(GLOB found CONFIGURE_DEPENDS ${pattern})
    if(NOT found)
      message(FATAL_ERROR "No source of unit ${name} matches ${pattern}")
    endif()
    list(APPEND sources ${found})
  endforeach()
  list(REMOVE_DUPLICATES sources)
  get_property(taken TARGET ${target} PROPERTY NDFOLD_TAKEN_SOURCES)
  list(REMOVE_ITEM sources ${taken})
  set_property(TARGET ${target} APPEND PROPERTY NDFOLD_TAKEN_SOURCES ${sources})

  if(NDFOLD_UNITY)
    list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)")
    list(JOIN sources "\n" includes)
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/units/${target}/${name}.cpp)
    file(CONFIGURE OUTPUT ${sources} CONTENT "@includes@\n" @ONLY)
  endif()
  target_sources(${target} PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${unit_OPTIONS}")
endfunction()
