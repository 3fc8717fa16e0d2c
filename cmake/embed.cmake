# Builds the files of a folder into the library, as `kiln::embedded_<name>()`.

if(CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE files RELATIVE "${folder}" "${folder}/*.h" "${folder}/*.cu")
  set(rows "")
  foreach(file IN LISTS files)
    file(READ "${folder}/${file}" text)
    string(APPEND rows "{\"${file}\", R\"kiln_file(${text})kiln_file\"sv},\n")
  endforeach()
  list(LENGTH files count)
  file(WRITE "${output}" "#include <array>
#include \"kiln/source/embedded.hpp\"
std::span<const kiln::EmbeddedFile> kiln::embedded_${name}() {
  using namespace std::string_view_literals;
  static constexpr std::array<EmbeddedFile, ${count}> files{{\n${rows}}};
  return files;
}\n")
  return()
endif()

# Appends the generated source to the list named by `sources`.
function(kiln_embed name folder sources)
  set(folder "${PROJECT_SOURCE_DIR}/${folder}")
  set(output "${PROJECT_BINARY_DIR}/embedded_${name}.cpp")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS "${folder}/*.h" "${folder}/*.cu")
  add_custom_command(OUTPUT "${output}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-Dname=${name}" "-Dfolder=${folder}" "-Doutput=${output}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS ${files} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    COMMENT "Embedding ${name}")
  set(${sources} ${${sources}} "${output}" PARENT_SCOPE)
endfunction()
