#pragma once

#include <kiln/device/arch/sim/abi.h>

#include <span>
#include <string>
#include <vector>

#include "kiln/core/config.hpp"
#include "kiln/core/shared_library.hpp"

namespace kiln::sim {

/// The return addresses of a kernel's calls, innermost first.
using CallChain = std::vector<const char*>;

/// A compiled source, loaded into this process.
class Library {
 public:
  Library(std::string image, const Config& config);

  void* symbol(const std::string& name) const { return loaded_.symbol(name.c_str()); }

  registers registers_of_this_thread() const { return exports_.registers_of_this_thread(); }

  /// Fills this host thread's shared memory with ones, so that reading it too early gives NaN.
  void scramble_shared_memory(std::size_t dynamic_bytes) const;

  /// Whether two threads have come to the same place through the same calls.
  bool same_place(const frame* a, const frame* b) const;
  CallChain calls_to(const frame* place) const;

  /// A line for each call: "  at scan.cu:12".
  std::string describe(const CallChain& calls) const;

 private:
  struct Range {
    std::size_t offset;
    std::size_t bytes;
  };

  bool holds_code(const char* address) const {
    return address >= exports_.code_begin && address < exports_.code_end;
  }
  char* shared_memory() const;

  std::string image_;
  const Config& config_;
  SharedLibrary loaded_;
  const library& exports_;

  // Within a host thread's block of thread-local variables.
  std::size_t thread_index_offset_ = 0;
  std::size_t dynamic_shared_offset_ = 0;
  std::vector<Range> static_shared_;
};

}  // namespace kiln::sim
