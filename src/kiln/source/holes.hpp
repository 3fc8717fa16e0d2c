#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/source/template.hpp"
#include "kiln/source/value.hpp"

namespace kiln {

/// Puts values into `${name}` holes, and remembers which it needed.
class HoleFiller {
 public:
  explicit HoleFiller(const Values& values) : values_(values) {}

  /// The result has `#line` directives, so that compilers, sanitizers and debuggers report lines of
  /// the template, or of the value for one that has several lines or an origin.
  std::string fill_source(const Template& source);

  std::string fill_name(std::string_view expression);

  /// Throws if a hole had no value or a value had no hole, naming all of both.
  void require_exact_match(std::string_view template_name) const;

 private:
  const Value& value_for(std::string_view hole, std::string_view file, int line);

  const Values& values_;
  std::set<std::string, std::less<>> holes_;
  std::string missing_;
};

/// `#line 7 "name"` and a newline, whatever characters `name` has.
std::string line_directive(int line, std::string_view name);

/// Undoes such directives: the lines of the template, and of each value that has its own.
std::map<std::string, std::vector<std::string>> lines_by_origin(std::string_view filled);

}  // namespace kiln
