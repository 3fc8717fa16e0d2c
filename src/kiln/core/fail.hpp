#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "kiln/core/error.hpp"

namespace kiln {

/// Throws an `E` with a formatted message.
template <class E = InputError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw E(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace kiln
