# Libraries that take the place of a vendor's. Each is compiled against the vendor's own header, so
# its signatures, constants and layouts are the real ones.
function(kiln_stand_in source file_name include_dir tests)
  if(NOT include_dir)
    return()
  endif()
  cmake_path(GET source STEM name)
  add_library(${name}_stand_in SHARED ${source})
  target_compile_features(${name}_stand_in PRIVATE cxx_std_20)
  target_compile_options(${name}_stand_in PRIVATE -O0)
  target_include_directories(${name}_stand_in SYSTEM PRIVATE ${include_dir})
  set_target_properties(${name}_stand_in PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file_name})
  add_dependencies(${tests} ${name}_stand_in)
endfunction()

kiln_stand_in(cuda.cpp libcuda.so.1 "${KILN_CUDA_INCLUDE_DIR}" driver_tests)
kiln_stand_in(hip.cpp libamdhip64.so.6 "${KILN_HIP_INCLUDE_DIR}" driver_tests)
kiln_stand_in(profiler.cpp libprofiler.so "${KILN_NVTX_INCLUDE_DIR}" jit_tests)
