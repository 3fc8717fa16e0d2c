#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kiln/cache/key.hpp"
#include "kiln/compiler/binary.hpp"

namespace kiln {

/// A binary and its key as one run of bytes, so that both always come from one writer:
///
///     "kiln entry 1\n"   the format and its version
///     32 hex digits      XXH3-128 of all that follows
///     MessagePack        the key, the image and the symbols
std::string encode_entry(const Key& key, const Binary& binary);

/// Nothing if the bytes are damaged, or belong to another key.
std::optional<Binary> decode_entry(std::string_view bytes, const Key& key);

}  // namespace kiln
