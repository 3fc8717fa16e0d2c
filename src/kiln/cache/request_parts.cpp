#include "kiln/cache/request_parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "kiln/core/text.hpp"

namespace kiln {
namespace {

std::size_t common_prefix(std::string_view a, std::string_view b) {
  return static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
}

std::string line_around(std::string_view text, std::size_t offset) {
  const std::size_t start = text.substr(0, offset).rfind('\n') + 1;
  return std::string(trim(text.substr(start, text.find('\n', offset) - start)));
}

void compare_headers(const RequestParts& wanted, const RequestParts& held,
                     std::vector<Difference>& found) {
  std::map<std::string_view, std::array<const Digest*, 2>> by_name;
  for (const auto& [name, digest] : wanted.headers) by_name[name][0] = &digest;
  for (const auto& [name, digest] : held.headers) by_name[name][1] = &digest;
  const auto describe = [](const Digest* digest) {
    return digest != nullptr ? "text " + digest->hex().substr(0, 12) : "not included";
  };
  for (const auto& [name, digests] : by_name) {
    const auto [ours, theirs] = digests;
    if (ours != nullptr && theirs != nullptr && *ours == *theirs) continue;
    found.push_back({"header " + std::string(name), describe(ours), describe(theirs)});
  }
}

}  // namespace

RequestParts RequestParts::of(const Source& source, const Target& target) {
  RequestParts parts{.target = target.name(),
                     .name = source.name,
                     .text = source.text,
                     .values = source.values,
                     .external_includes = source.external_includes,
                     .options = source.options,
                     .kernels = source.kernels,
                     .variables = source.variables};
  for (const auto& header : source.headers) parts.headers.push_back({header->name, header->digest});
  return parts;
}

std::string to_string(const RequestParts& request) {
  return fmt::format("{} in {}{}{} for {}", fmt::join(request.kernels, ", "), request.name,
                     request.values.empty() ? "" : " with ", request.values, request.target);
}

std::vector<Difference> differences(const RequestParts& wanted, const RequestParts& held) {
  std::vector<Difference> found;
  const auto compare = [&](const char* part, const std::string& ours, const std::string& theirs) {
    if (ours != theirs) found.push_back({part, ours, theirs});
  };
  const auto compare_list = [&](const char* part, auto RequestParts::* list) {
    if (wanted.*list == held.*list) return;
    found.push_back({part, fmt::format("{}", wanted.*list), fmt::format("{}", held.*list)});
  };
  compare("target", wanted.target, held.target);
  compare("file name", wanted.name, held.name);
  compare("values", wanted.values, held.values);
  if (wanted.text != held.text) {
    const std::size_t at = common_prefix(wanted.text, held.text);
    found.push_back({"source", line_around(wanted.text, at), line_around(held.text, at)});
  }
  compare_headers(wanted, held, found);
  compare_list("toolkit headers", &RequestParts::external_includes);
  compare_list("options", &RequestParts::options);
  compare_list("kernels", &RequestParts::kernels);
  compare_list("variables", &RequestParts::variables);
  return found;
}

Distance Distance::between(const RequestParts& wanted, const RequestParts& held) {
  const std::size_t same_start = common_prefix(wanted.text, held.text);
  const std::string_view ours = std::string_view(wanted.text).substr(same_start);
  const std::string_view theirs = std::string_view(held.text).substr(same_start);
  const auto last =
      std::ranges::mismatch(ours.rbegin(), ours.rend(), theirs.rbegin(), theirs.rend());
  return {.parts = differences(wanted, held).size(),
          .text_bytes =
              static_cast<std::size_t>(std::max(ours.rend() - last.in1, theirs.rend() - last.in2))};
}

}  // namespace kiln
