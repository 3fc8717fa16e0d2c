#pragma once

#include <kiln/device/signature.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

#include "kiln/compiler/binary.hpp"

namespace kiln {

/// Refers to a value for a kernel, and knows its type.
struct Argument {
  const void* value;
  signature::Type type;

  template <class T>
  static Argument of(const T& value) {
    if constexpr (requires { value.as_argument(); }) {
      return value.as_argument();
    } else {
      static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T>,
                    "a kernel's argument is copied byte for byte; pass a pointer to device memory");
      return {static_cast<const void*>(std::addressof(value)),
              {signature::code_of<std::remove_cv_t<T>>}};
    }
  }

  /// A struct whose size is known only at run time.
  static Argument of_struct(const void* value, std::size_t bytes) {
    return {value, {static_cast<unsigned>(bytes) << 8 | signature::record}};
  }
};

constexpr std::size_t max_parameters = 1024;

/// Points `values` at each argument, or at its place in `converted` if the parameter's type differs
/// but holds the value exactly. Throws InputError, naming the parameter, if it does not.
void bind_arguments(const KernelSymbol& kernel, std::span<const Argument> arguments, void** values,
                    std::uint64_t* converted);

/// "pointer", "int64", "struct of 24 bytes"
std::string to_string(signature::Type type);

}  // namespace kiln
