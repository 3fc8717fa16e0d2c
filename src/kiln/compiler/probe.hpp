#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kiln/compiler/binary.hpp"
#include "kiln/source/source.hpp"

// No vendor's binary says whether a parameter is a pointer, an integer or a float. So kiln appends
// a probe for each kernel, whose mangled name spells out the types: see <kiln/device/signature.h>.

namespace kiln {

/// `source` with the probes, and the header that they need.
Source with_probes(Source source);

/// The name expression of the probe for `source.kernels[kernel]`.
std::string probe_expression(std::size_t kernel);

/// Decodes the probe's lowered name, and takes the parameters' names from the declaration.
std::vector<Parameter> read_parameters(const Source& source, std::size_t kernel,
                                       std::string_view lowered_probe);

/// For `Compiler::identity`.
Digest probe_identity();

}  // namespace kiln
