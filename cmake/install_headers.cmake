# Runs during installation. A header is public if kiln.hpp or kiln.h reaches it.
cmake_policy(VERSION 3.25)
cmake_path(ABSOLUTE_PATH kiln_include_dir BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")

set(pending kiln/kiln.hpp kiln/kiln.h)
set(installed "")
while(pending)
  list(POP_FRONT pending header)
  if(header IN_LIST installed OR NOT EXISTS "${kiln_sources}/${header}")
    continue()
  endif()
  list(APPEND installed ${header})
  cmake_path(GET header PARENT_PATH folder)
  file(INSTALL "${kiln_sources}/${header}" DESTINATION "${kiln_include_dir}/${folder}")

  file(STRINGS "${kiln_sources}/${header}" includes REGEX "^#include .kiln/")
  list(TRANSFORM includes REPLACE "^#include .([^\">]+).*" "\\1")
  list(APPEND pending ${includes})
endwhile()
