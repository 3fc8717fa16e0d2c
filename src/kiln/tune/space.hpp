#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/source/request.hpp"

namespace kiln {

constexpr std::size_t max_variants = 4096;

/// One value from each list of a TuningSpace.
class Choice {
 public:
  explicit Choice(Values values) : values_(std::move(values)) {}

  /// Throws InputError for an unknown name, and for a value that is not an integer.
  std::int64_t operator[](std::string_view name) const;

  const Values& values() const { return values_; }

 private:
  Values values_;
};

/// "block=256, unroll=4"
std::string to_string(const Choice& choice);

/// The variants of a kernel: every combination of the lists.
struct TuningSpace {
  /// With the values that do not vary.
  Request request;

  /// For the other holes.
  std::map<std::string, std::vector<Value>> values{};

  /// Numbers that only shape the launch, and so cost no compile.
  std::map<std::string, std::vector<std::int64_t>> launch{};

  /// Throws InputError for an empty list, a name that is given twice, and past `max_variants`.
  std::vector<Choice> choices() const;

  Request request_for(const Choice& choice) const;
};

}  // namespace kiln
