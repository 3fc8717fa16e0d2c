#pragma once

#include <kiln/device/signature.h>

#include <optional>
#include <string>
#include <vector>

#include "kiln/core/digest.hpp"

namespace kiln {

struct Parameter {
  signature::Type type;
  std::string name{};  ///< empty if the declaration could not be read
};

/// What a kernel takes up on the device, as its compiler reported it.
struct Resources {
  int registers = 0;     ///< for each thread
  int spill_bytes = 0;   ///< registers stored to memory, for each thread
  int local_bytes = 0;   ///< the stack frame, spills included, for each thread
  int shared_bytes = 0;  ///< static shared memory, for each block
};

struct KernelSymbol {
  std::string name;     ///< the name expression that was asked for
  std::string lowered;  ///< the symbol in the image
  std::vector<Parameter> parameters{};
  std::optional<Resources> resources{};  ///< unknown for PTX and the simulator
};

struct VariableSymbol {
  std::string name;
  std::string lowered;
};

/// A compiled source, with all that loading and a checked launch need.
struct Binary {
  std::string image;  ///< a cubin, PTX, an AMD code object or a host library
  Digest image_digest{};

  std::string target{};
  std::string compiler{};   ///< "NVRTC 13.0"
  int toolkit_version = 0;  ///< 1000 * major + 10 * minor, as drivers report theirs
  std::string log{};        ///< warnings

  /// In the order of `Source::kernels` and `Source::variables`.
  std::vector<KernelSymbol> kernels{};
  std::vector<VariableSymbol> variables{};
};

}  // namespace kiln
