#pragma once

#include <compare>
#include <string>
#include <vector>

#include "kiln/core/target.hpp"
#include "kiln/source/source.hpp"

namespace kiln {

struct HeaderDigest {
  std::string name;
  Digest digest;
};

/// What went into a request's digest. An entry keeps it, so that a miss can be explained.
struct RequestParts {
  static RequestParts of(const Source& source, const Target& target);

  std::string target;
  std::string name;
  std::string text;
  std::string values;
  std::vector<HeaderDigest> headers;
  std::vector<std::string> external_includes;
  std::vector<std::string> options;
  std::vector<std::string> kernels;
  std::vector<std::string> variables;
};

/// "axpy in axpy.cu with T=float, unroll=4 for sm_90"
std::string to_string(const RequestParts& request);

struct Difference {
  std::string part;  ///< "target", "options", "header util.h"
  std::string wanted;
  std::string held;
};

std::vector<Difference> differences(const RequestParts& wanted, const RequestParts& held);

/// Orders the entries that a request might have been meant to hit.
struct Distance {
  static Distance between(const RequestParts& wanted, const RequestParts& held);

  std::size_t parts = 0;
  std::size_t text_bytes = 0;  ///< from the first change in the source to the last

  friend auto operator<=>(const Distance&, const Distance&) = default;
};

}  // namespace kiln
