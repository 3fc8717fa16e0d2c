#pragma once

#include <cstddef>
#include <string_view>

#include "kiln/core/config.hpp"
#include "kiln/core/shared_library.hpp"

namespace kiln::nvrtc {

enum class Result : int { success = 0, invalid_option = 5, compilation = 6 };
using Program = struct OpaqueProgram*;

// A test holds each row against nvrtc.h.
// clang-format off
#define KILN_NVRTC_FUNCTIONS(X)                                                                    \
  X(nvrtcVersion,              Result(int* major, int* minor))                                     \
  X(nvrtcGetNumSupportedArchs, Result(int*))                                                       \
  X(nvrtcGetSupportedArchs,    Result(int*))                                                       \
  X(nvrtcGetErrorString,       const char*(Result))                                                \
  X(nvrtcCreateProgram,        Result(Program*, const char* text, const char* name, int headers,   \
                                      const char* const* texts, const char* const* names))         \
  X(nvrtcDestroyProgram,       Result(Program*))                                                   \
  X(nvrtcAddNameExpression,    Result(Program, const char*))                                       \
  X(nvrtcCompileProgram,       Result(Program, int, const char* const* options))                   \
  X(nvrtcGetLoweredName,       Result(Program, const char* expression, const char** lowered))      \
  X(nvrtcGetProgramLogSize,    Result(Program, std::size_t*))                                      \
  X(nvrtcGetProgramLog,        Result(Program, char*))                                             \
  X(nvrtcGetCUBINSize,         Result(Program, std::size_t*))                                      \
  X(nvrtcGetCUBIN,             Result(Program, char*))                                             \
  X(nvrtcGetPTXSize,           Result(Program, std::size_t*))                                      \
  X(nvrtcGetPTX,               Result(Program, char*))
// clang-format on

struct Api {
  SharedLibrary library;
  KILN_NVRTC_FUNCTIONS(KILN_DECLARE_LIBRARY_FUNCTION)

  void check(CallResult<Result> result, std::string_view kernel = {}) const;
};

LibrarySearch library_search(const Config& config);

}  // namespace kiln::nvrtc
