#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "kiln/cache/key.hpp"
#include "kiln/cache/request_parts.hpp"
#include "kiln/compiler/binary.hpp"

namespace kiln {

constexpr std::uint64_t max_entry_bytes = std::uint64_t{1} << 30;

struct StoredBinary {
  RequestParts request;
  Binary binary;
};

/// The winner of one search.
struct TuningResult {
  std::string subject;  ///< "axpy in axpy.cu on NVIDIA H100 for sizes up to [1024]"
  std::string choice;   ///< "block=256, unroll=4"
  std::uint64_t variant = 0;
  std::uint64_t nanoseconds = 0;
};

/// What caches and bundles hold. It is one run of bytes, so all its parts come from one writer:
///
///     "kiln entry 1\n" or "kiln tuning 1\n"
///     a checksum of all that follows
///     the key, then the content, as bytes.hpp encodes them
struct Entry {
  Key key;  ///< a tuning result's has no compiler
  std::variant<StoredBinary, TuningResult> content;
};

std::string encode_entry(const Entry& entry);

/// Throws InputError, with the reason, if the bytes are damaged.
Entry decode_entry(std::string_view bytes);

}  // namespace kiln
