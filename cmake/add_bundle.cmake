if(CMAKE_SCRIPT_MODE_FILE)
  file(SHA256 "${bundle}" hash)
  # Escaped twice: for the assembler's string, inside C's.
  string(REGEX REPLACE [[([\"])]] [[\\\\\\\1]] escaped_path "${bundle}")
  configure_file("${CMAKE_CURRENT_LIST_DIR}/linked_bundle.c.in" "${source}" @ONLY)
  return()
endif()

# kiln_add_bundle(<target> MANIFESTS <file>... ARCH <target>...)
#
# Compiles manifests and recordings at build time, and builds the bundle into a program or shared
# library that links kiln::kiln or kiln::c. Every Jit then searches it.
function(kiln_add_bundle target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "MANIFESTS;ARCH")
  if(NOT arg_MANIFESTS OR NOT arg_ARCH OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: kiln_add_bundle(<target> MANIFESTS <file>... ARCH <target>...)")
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    message(FATAL_ERROR "kiln_add_bundle needs a program or a shared library. The linker would "
                        "drop the bundle from ${target}, since nothing refers to it.")
  endif()

  string(MD5 id "${ARGV}")
  string(SUBSTRING ${id} 0 8 id)
  set(name ${target}_bundle_${id})
  set(bundle "${CMAKE_CURRENT_BINARY_DIR}/${name}.bundle")
  list(JOIN arg_ARCH "," arches)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}.c")
  if(CMAKE_CXX_COMPILER_LOADED)
    string(APPEND source pp)
  endif()

  # Only kiln knows which templates and headers a manifest reaches, so this runs in every build.
  # When nothing has changed, each kernel is a cache hit and the target is not linked again.
  add_custom_target(${name} VERBATIM
    COMMAND "${CMAKE_COMMAND}" -E env "KILN_CACHE_DIR=${CMAKE_BINARY_DIR}/kiln-cache"
            $<TARGET_FILE:kiln::cli> bundle ${arg_MANIFESTS} --arch ${arches} -o "${bundle}"
    COMMAND "${CMAKE_COMMAND}" "-Dbundle=${bundle}" "-Dsource=${source}" -Did=${id}
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    BYPRODUCTS "${bundle}" "${source}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Bundling kernels for ${target}")
  add_dependencies(${target} ${name})
  target_sources(${target} PRIVATE "${source}")
  if(NOT type STREQUAL EXECUTABLE)
    target_link_options(${target} PRIVATE LINKER:-z,nodelete)  # kiln keeps a pointer into it
  endif()
endfunction()
