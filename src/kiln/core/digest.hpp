#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace kiln {

/// An XXH3-128 hash.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  static Digest of(std::string_view bytes);

  /// 32 lower-case digits.
  std::string hex() const;

  friend auto operator<=>(const Digest&, const Digest&) = default;
};

/// Hashes a sequence of fields, such that ("ab", "c") and ("a", "bc") differ.
class DigestBuilder {
 public:
  DigestBuilder& add(std::string_view field) { return add(Digest::of(field)); }
  DigestBuilder& add(const Digest& field);
  Digest finish() const { return Digest::of(fields_); }

 private:
  std::string fields_;
};

}  // namespace kiln
