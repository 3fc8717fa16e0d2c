#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "kiln/source/source.hpp"

namespace kiln {

constexpr std::size_t max_headers = 10'000;

/// Where `#include` looks, in this order, before kiln's own headers.
struct IncludePaths {
  const std::map<std::string, std::string>& in_memory;
  std::filesystem::path template_folder;
  std::vector<std::filesystem::path> folders;
};

/// Finds every header that `source.text` can reach, and sets `headers` and `external_includes`.
/// Each file gets one name, free of its place on disk, and directives are rewritten to that name.
void gather_headers(Source& source, const IncludePaths& paths);

/// A source that only includes one of the headers that kiln supplies.
Source includer_of(std::string_view name);

/// One of kiln's own headers, or null.
std::shared_ptr<const Header> builtin_header(std::string_view name);

}  // namespace kiln
