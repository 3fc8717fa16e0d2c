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
