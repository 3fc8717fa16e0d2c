#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kiln {

/// A file name in `#include` or `__has_include`.
struct IncludedName {
  std::string name;
  bool quoted = false;
  std::size_t offset = 0;  ///< of the name in the text
};

/// What a text may include. Conditions are not evaluated, so it may be more than the compiler
/// reads.
struct Directives {
  std::vector<IncludedName> includes;

  /// There is an `#include MACRO`, whose file must be among the `macro_words` of some text.
  bool has_computed_include = false;
  std::vector<std::string> macro_words;
};

Directives scan_directives(std::string_view text);

/// What in `text` could be a file name: string literals, and runs of path characters.
std::vector<std::string> possible_file_names(std::string_view text);

}  // namespace kiln
