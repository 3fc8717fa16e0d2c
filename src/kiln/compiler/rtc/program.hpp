#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/compiler/binary.hpp"
#include "kiln/core/shared_library.hpp"
#include "kiln/source/source.hpp"

// hipRTC copies NVRTC's interface, down to its result codes.

namespace kiln::rtc {

enum class Result : int { success = 0, invalid_option = 5, compilation = 6 };
using Handle = struct OpaqueProgram*;

/// The pair of functions that gets one of a program's outputs.
struct Output {
  LibraryFunction<Result(Handle, std::size_t*)> size;
  LibraryFunction<Result(Handle, char*)> bytes;
};

struct Calls {
  LibraryFunction<const char*(Result)> error_name;
  LibraryFunction<Result(Handle*, const char*, const char*, int, const char* const*,
                         const char* const*)>
      create;
  LibraryFunction<Result(Handle*)> destroy;
  LibraryFunction<Result(Handle, const char*)> add_name;
  LibraryFunction<Result(Handle, int, const char* const*)> compile;
  LibraryFunction<Result(Handle, const char*, const char**)> lowered_name;
  Output log;

  void check(CallResult<Result> result, std::string_view kernel = {}) const;
};

/// One compile of a source, which must have its probes.
class Program {
 public:
  Program(const Calls& calls, const Source& source);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { (void)calls_.destroy(&handle_); }

  /// False if the source or an option is wrong.
  bool compile(const std::vector<std::string>& options);

  std::string bytes(const Output& output) const;
  std::string text(const Output& output) const;

  /// Fills in `kernels`, less their resources, and `variables`.
  void add_symbols_to(Binary& binary) const;

 private:
  std::string lowered(const std::string& expression) const;
  void check(CallResult<Result> result) const { calls_.check(result, source_.kernels.front()); }

  const Calls& calls_;
  const Source& source_;
  Handle handle_ = nullptr;
};

}  // namespace kiln::rtc
