# Settings for kiln's own targets. None of them reaches a project that uses kiln.
function(kiln_own_target target)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:kiln_dependencies>)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
    # GCC 12 reports impossible overlaps inside std::string's operator+ (its bug 105329).
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
    $<$<BOOL:${KILN_WERROR}>:-Werror>)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
endfunction()

function(kiln_program target)
  add_executable(${target} ${ARGN})
  kiln_own_target(${target})
  target_link_libraries(${target} PRIVATE kiln::kiln)
endfunction()

# Compiles the sources of each folder below `root` as one file. Parsing the same headers for every
# small file would take several times as long. File-local names must be unique within a folder.
function(kiln_compile_by_folder target root)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    if(source MATCHES "/${root}/([a-z_]+)/[a-z0-9_/]+\\.cpp$")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()
