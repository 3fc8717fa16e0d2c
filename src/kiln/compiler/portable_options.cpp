#include "kiln/compiler/portable_options.hpp"

#include <array>
#include <string_view>

namespace kiln {

std::vector<std::string> language_options(const std::vector<std::string>& options) {
  constexpr auto spellings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"-D", "-D"},
      {"--define-macro", "-D"},
      {"-U", "-U"},
      {"--undefine-macro", "-U"},
      {"-std", "-std="},
      {"--std", "-std="},
  });
  std::vector<std::string> kept;
  for (auto option = options.begin(); option != options.end(); ++option) {
    for (const auto& [theirs, ours] : spellings) {
      if (!option->starts_with(theirs)) continue;
      std::string value = option->substr(theirs.size());
      value.erase(0, value.find_first_not_of("= "));
      if (value.empty() && option + 1 != options.end()) value = *++option;
      kept.push_back(std::string(ours) + value);
      break;
    }
  }
  return kept;
}

}  // namespace kiln
