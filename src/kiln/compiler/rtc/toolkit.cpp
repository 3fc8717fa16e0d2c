#include "kiln/compiler/rtc/toolkit.hpp"

#include <fmt/format.h>

#include "kiln/source/includes.hpp"

namespace kiln::rtc {

std::vector<std::string> Toolkit::options_for(const Source& source) const {
  if (source.external_includes.empty()) return {};
  std::vector<std::string> options;
  options.reserve(folders.size());
  for (const auto& folder : folders) options.push_back("-I" + folder.string());
  return options;
}

Digest Toolkit::identity(const Source& source) const {
  Source includer{.name = source.name, .text = ""};
  for (const std::string& name : source.external_includes) {
    includer.text += fmt::format("#include <{}>\n", name);
  }
  gather_headers(includer, {.in_memory = {}, .template_folder = {}, .folders = folders});
  DigestBuilder texts;
  for (const auto& header : includer.headers) texts.add(header->name).add(header->digest);
  return texts.finish();
}

}  // namespace kiln::rtc
