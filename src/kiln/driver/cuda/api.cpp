#include "kiln/driver/cuda/api.hpp"

#include <string>

#include "kiln/core/error.hpp"

namespace kiln::cuda {

void Api::throw_error(CallResult<Result> result, std::string_view kernel) const {
  const char* name = nullptr;
  const char* text = nullptr;
  (void)cuGetErrorName(result.code, &name);
  (void)cuGetErrorString(result.code, &text);
  throw VendorError(
      {.call = result.call,
       .code = name != nullptr ? name : "error " + std::to_string(static_cast<int>(result.code)),
       .text = text != nullptr ? text : "",
       .kernel = std::string(kernel)});
}

int Api::version() const {
  int version = 0;
  check(cuDriverGetVersion(&version));
  return version;
}

}  // namespace kiln::cuda
