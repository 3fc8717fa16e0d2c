# It is skipped unless this Python has PyTorch and transformers.
find_program(KILN_TORCH_PYTHON python3 HINTS ${PROJECT_SOURCE_DIR}/.tools/torch/bin REQUIRED)
foreach(target IN ITEMS native sim)
  add_test(NAME "torch_backend on ${target}"
    COMMAND ${KILN_TORCH_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/backend_test.py ${target})
  set_tests_properties("torch_backend on ${target}" PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "KILN_LIBRARY=$<TARGET_FILE:kiln_c>;KILN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endforeach()
