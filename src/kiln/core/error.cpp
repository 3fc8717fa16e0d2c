#include "kiln/core/error.hpp"

namespace kiln {
namespace {

std::string describe(const VendorError::Details& details) {
  std::string message = details.call + " failed";
  if (!details.kernel.empty()) message += " for kernel '" + details.kernel + "'";
  message += ": " + details.code;
  if (!details.text.empty()) message += " (" + details.text + ")";
  return message;
}

}  // namespace

VendorError::VendorError(Details details)
    : Error(describe(details)), details_(std::move(details)) {}

}  // namespace kiln
