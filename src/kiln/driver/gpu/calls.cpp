#include "kiln/driver/gpu/calls.hpp"

#include "kiln/core/error.hpp"

namespace kiln::gpu {

void Calls::throw_error(CallResult<Result> result, std::string_view kernel) const {
  const auto [name, text] = describe(result.code);
  throw VendorError(
      {.call = result.call,
       .code = name != nullptr ? name : "error " + std::to_string(static_cast<int>(result.code)),
       .text = text != nullptr ? text : "",
       .kernel = std::string(kernel)});
}

}  // namespace kiln::gpu
