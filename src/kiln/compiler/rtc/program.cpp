#include "kiln/compiler/rtc/program.hpp"

#include "kiln/compiler/probe.hpp"
#include "kiln/core/error.hpp"

namespace kiln::rtc {

void Calls::check(CallResult<Result> result, std::string_view kernel) const {
  if (result.code == Result::success) return;
  throw VendorError(
      {.call = result.call, .code = error_name(result.code).code, .kernel = std::string(kernel)});
}

Program::Program(const Calls& calls, const Source& source) : calls_(calls), source_(source) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& header : source.headers) {
    names.push_back(header->name.c_str());
    texts.push_back(header->text.c_str());
  }
  // The first `#line` names the source, so no odd file name reaches the compiler.
  check(calls_.create(&handle_, source.text.c_str(), "kiln.cu", static_cast<int>(names.size()),
                      texts.data(), names.data()));
}

bool Program::compile(const std::vector<std::string>& options) {
  for (std::size_t i = 0; i < source_.kernels.size(); ++i) {
    check(calls_.add_name(handle_, source_.kernels[i].c_str()));
    check(calls_.add_name(handle_, probe_expression(i).c_str()));
  }
  for (const std::string& variable : source_.variables) {
    check(calls_.add_name(handle_, ('&' + variable).c_str()));
  }

  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (const std::string& option : options) pointers.push_back(option.c_str());
  const auto result = calls_.compile(handle_, static_cast<int>(pointers.size()), pointers.data());
  if (result.code == Result::compilation || result.code == Result::invalid_option) return false;
  check(result);
  return true;
}

std::string Program::bytes(const Output& output) const {
  std::size_t size = 0;
  check(output.size(handle_, &size));
  std::string result(size, '\0');
  if (size > 0) check(output.bytes(handle_, result.data()));
  return result;
}

std::string Program::text(const Output& output) const {
  std::string result = bytes(output);
  if (result.ends_with('\0')) result.pop_back();
  return result;
}

void Program::add_symbols_to(Binary& binary) const {
  for (std::size_t i = 0; i < source_.kernels.size(); ++i) {
    binary.kernels.push_back(
        {.name = source_.kernels[i],
         .lowered = lowered(source_.kernels[i]),
         .parameters = read_parameters(source_, i, lowered(probe_expression(i)))});
  }
  for (const std::string& variable : source_.variables) {
    binary.variables.push_back({.name = variable, .lowered = lowered('&' + variable)});
  }
}

std::string Program::lowered(const std::string& expression) const {
  const char* name = nullptr;
  check(calls_.lowered_name(handle_, expression.c_str(), &name));
  return name;
}

}  // namespace kiln::rtc
