#include "kiln/compiler/probe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "kiln/compiler/parameter_names.hpp"
#include "kiln/source/holes.hpp"
#include "kiln/source/includes.hpp"

namespace kiln {
namespace {

constexpr std::string_view probe_header = "kiln/device/signature.h";

}  // namespace

Source with_probes(Source source) {
  const auto header = builtin_header(probe_header);
  if (std::ranges::find(source.headers, probe_header, &Header::name) == source.headers.end()) {
    source.headers.push_back(header);
  }
  source.text += fmt::format("\n#include <{}>\n", probe_header);
  for (std::size_t i = 0; i < source.kernels.size(); ++i) {
    source.text += line_directive(1, "kernel name");
    source.text += fmt::format("using kiln_signature_{} = decltype(kiln::signature::of({}));\n", i,
                               source.kernels[i]);
  }
  return source;
}

std::string probe_expression(std::size_t kernel) {
  return fmt::format("&kiln::signature::probe<kiln_signature_{}>", kernel);
}

std::vector<Parameter> read_parameters(const Source& source, std::size_t kernel,
                                       std::string_view lowered_probe) {
  // The Itanium ABI writes an unsigned template argument as Lj<digits>E.
  std::vector<Parameter> parameters;
  for (std::size_t at; (at = lowered_probe.find("Lj")) != std::string_view::npos;) {
    lowered_probe.remove_prefix(at + 2);
    unsigned code = 0;
    std::from_chars(lowered_probe.begin(), lowered_probe.end(), code);
    parameters.push_back({.type = {code}});
  }
  const auto names = parameter_names(source, source.kernels[kernel], parameters.size());
  for (std::size_t i = 0; i < names.size(); ++i) parameters[i].name = names[i];
  return parameters;
}

Digest probe_identity() { return builtin_header(probe_header)->digest; }

}  // namespace kiln
