#pragma once

#include <string_view>

#include "kiln/core/fail.hpp"
#include "kiln/jit/jit.hpp"
#include "kiln/kiln.h"

struct kiln_jit {
  kiln::Jit jit;
};

namespace kiln::c {

/// Keeps the message of the exception that is being handled, and returns its status.
kiln_status report_current_exception() noexcept;

kiln_status guarded(const auto& action) noexcept try {
  action();
  return KILN_OK;
} catch (...) {
  return report_current_exception();
}

template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail("'{}' is NULL", name);
  return pointer;
}

template <class T>
std::span<T> array_of(T* items, std::size_t count, std::string_view name) {
  return {count > 0 ? required(items, name) : items, count};
}

}  // namespace kiln::c
