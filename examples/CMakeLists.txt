# Each .cpp file is a program. It runs from this folder, and takes a target as its first argument.
file(GLOB examples CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  kiln_program(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()

# This one also uses the CUDA runtime, and so needs a toolkit's headers and library.
set(cuda_prefixes ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda ${KILN_FALLBACK_PREFIXES})
set(cuda_target targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
find_path(KILN_CUDART_INCLUDE_DIR crt/host_defines.h HINTS ${cuda_prefixes}
  PATH_SUFFIXES include ${cuda_target}/include)
find_library(KILN_CUDART cudart_static HINTS ${cuda_prefixes}
  PATH_SUFFIXES lib64 ${cuda_target}/lib)
if(KILN_CUDART_INCLUDE_DIR AND KILN_CUDART)
  kiln_program(example_cuda_graph cuda_graph/main.cpp)
  target_include_directories(example_cuda_graph SYSTEM PRIVATE ${KILN_CUDART_INCLUDE_DIR})
  target_link_libraries(example_cuda_graph PRIVATE ${KILN_CUDART} rt)
  set_target_properties(example_cuda_graph PROPERTIES OUTPUT_NAME cuda_graph)
endif()
