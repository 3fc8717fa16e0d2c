#include "kiln/jit/module.hpp"

#include "kiln/core/fail.hpp"
#include "kiln/jit/program.hpp"

namespace kiln {
namespace {

std::size_t index_of(const auto& symbols, std::string_view name, std::string_view kind) {
  std::vector<std::string_view> names;
  for (const auto& symbol : symbols) {
    if (symbol.name == name) return names.size();
    names.push_back(symbol.name);
  }
  fail("'{}' is not among the request's {}: [{}]", name, kind, fmt::join(names, ", "));
}

}  // namespace

Kernel Module::kernel() const { return {program_, 0}; }

Kernel Module::kernel(std::string_view name) const {
  return {program_, index_of(compiled().binary->kernels, name, "kernels")};
}

std::span<std::byte> Module::variable(std::string_view name, Stream stream) const {
  const std::size_t index = index_of(compiled().binary->variables, name, "variables");
  Context& context = program_->session().context_of(stream);
  const auto binary = program_->binary_for(context);
  const DeviceRange range = context.variable(*binary, binary->variables[index]);
  return {static_cast<std::byte*>(range.data), range.bytes};
}

const Compiled& Module::compiled() const { return program_->compiled(); }

}  // namespace kiln
