cmake_minimum_required(VERSION 3.25)
project(kiln VERSION 0.1.0 DESCRIPTION "A JIT kernel generator for GPUs" LANGUAGES CXX)

option(KILN_BUILD_TESTS "Build the tests" OFF)
option(KILN_BUILD_EXAMPLES "Build the examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(KILN_WERROR "Treat warnings as errors" OFF)
set(KILN_FALLBACK_PREFIXES "" CACHE STRING
  "Prefixes whose lib folders kiln searches last for NVRTC and hipRTC")

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/embed.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/kiln/*.cpp)
kiln_embed(templates templates library_sources)
kiln_embed(headers runtime_headers library_sources)

add_library(kiln STATIC ${library_sources})
add_library(kiln::kiln ALIAS kiln)
kiln_own_target(kiln)
kiln_compile_by_folder(kiln src/kiln)
target_compile_features(kiln PUBLIC cxx_std_20)
target_include_directories(kiln PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime_headers>)
target_link_libraries(kiln PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(kiln PROPERTIES POSITION_INDEPENDENT_CODE ON)
list(JOIN KILN_FALLBACK_PREFIXES ":" fallback_prefixes)
target_compile_definitions(kiln PRIVATE "KILN_FALLBACK_PREFIXES=\"${fallback_prefixes}\"")

# The same code for other languages, with only the C interface exported.
set(exports ${PROJECT_SOURCE_DIR}/src/kiln/c/exports.map)
add_library(kiln_c SHARED $<TARGET_OBJECTS:kiln>)
add_library(kiln::c ALIAS kiln_c)
target_include_directories(kiln_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_link_libraries(kiln_c PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(kiln_c PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(kiln_c PROPERTIES
  OUTPUT_NAME kiln SOVERSION 0 LINKER_LANGUAGE CXX LINK_DEPENDS ${exports})

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
kiln_program(kiln_cli ${cli_sources})
kiln_compile_by_folder(kiln_cli src)
target_link_libraries(kiln_cli PRIVATE CLI11::CLI11)
target_compile_definitions(kiln_cli PRIVATE KILN_VERSION="${PROJECT_VERSION}")
set_target_properties(kiln_cli PROPERTIES OUTPUT_NAME kiln)

if(KILN_BUILD_EXAMPLES OR KILN_BUILD_TESTS)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
endif()
if(KILN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
