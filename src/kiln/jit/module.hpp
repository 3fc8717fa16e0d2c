#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "kiln/jit/compiled.hpp"
#include "kiln/jit/kernel.hpp"

namespace kiln {

class Program;

/// The kernels and variables that one request named, from one compile.
class Module {
 public:
  explicit Module(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  /// The first kernel that the request named.
  Kernel kernel() const;
  Kernel kernel(std::string_view name) const;

  /// The device memory of a variable, on the device that runs `stream`. Identical binaries are
  /// loaded once in a context, so they share their variables.
  std::span<std::byte> variable(std::string_view name, Stream stream = {}) const;

  const Compiled& compiled() const;

 private:
  std::shared_ptr<const Program> program_;
};

}  // namespace kiln
