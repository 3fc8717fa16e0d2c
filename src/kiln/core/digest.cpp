#include "kiln/core/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace kiln {

Digest Digest::of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {.high = hash.high64, .low = hash.low64};
}

std::string Digest::hex() const {
  // A key takes dozens of these, and a formatting library would be a seventh of a hit's time.
  std::string digits(32, '0');
  for (int i = 0; i < 32; ++i) {
    digits[i] = "0123456789abcdef"[(i < 16 ? high : low) >> (60 - i % 16 * 4) & 15];
  }
  return digits;
}

DigestBuilder& DigestBuilder::add(const Digest& field) {
  fields_ += field.hex();
  return *this;
}

}  // namespace kiln
