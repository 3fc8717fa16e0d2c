#include "kiln/compiler/prelude.hpp"

#include <algorithm>

#include "kiln/source/includes.hpp"

namespace kiln {
namespace {

/// Only a macro in an #include gives such a name.
bool leaves_folder(const std::filesystem::path& name) {
  return name.is_absolute() || std::ranges::count(name, "..") > 0;
}

/// CUDA allows `__shared__ alignas(16)`, where C++ allows no `alignas`. Each prelude defines
/// `kiln_alignas` for that place.
std::string respell_alignments(std::string_view text) {
  constexpr std::string_view keyword = "__shared__";
  std::string respelled;
  for (std::size_t at = 0; (at = text.find(keyword)) != std::string_view::npos;) {
    const std::size_t next =
        std::min(text.find_first_not_of(" \t\n", at + keyword.size()), text.size());
    respelled += text.substr(0, next);
    text.remove_prefix(next);
    if (text.starts_with("alignas")) respelled += "kiln_";
  }
  return respelled.append(text);
}

}  // namespace

Source with_prelude(Source source, std::string_view prelude) {
  const Source includer = includer_of(prelude);
  source.text = includer.text + respell_alignments(source.text);
  std::erase_if(source.headers, [&](const auto& header) {
    return leaves_folder(header->name) ||
           std::ranges::count(includer.headers, header->name, &Header::name) > 0;
  });
  for (auto& header : source.headers) {
    header = std::make_shared<const Header>(
        Header{header->name, respell_alignments(header->text), header->digest, header->builtin});
  }
  source.headers.insert(source.headers.end(), includer.headers.begin(), includer.headers.end());
  return source;
}

Digest prelude_identity(std::string_view prelude) { return digest_of(includer_of(prelude)); }

}  // namespace kiln
