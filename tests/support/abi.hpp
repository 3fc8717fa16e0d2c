#pragma once

#include <type_traits>

// Compares kiln's declarations of a vendor's functions with the vendor's own.

namespace kiln::test {

template <class T>
constexpr bool is_word = std::is_pointer_v<T> || std::is_integral_v<T> || std::is_enum_v<T>;

/// Passed in the same way, and if both point to complete types, to ones that are alike in turn.
template <class Ours, class Theirs>
consteval bool alike() {
  if constexpr (!requires { sizeof(Ours) + sizeof(Theirs); }) {
    return true;  // void, or an opaque handle's target
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) && alignof(Ours) == alignof(Theirs) &&
           is_word<Ours> == is_word<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool same_abi(OurResult (*)(Ours...), TheirResult (*)(Theirs...)) {
  if constexpr (sizeof...(Ours) == sizeof...(Theirs)) {
    return alike<OurResult, TheirResult>() && (alike<Ours, Theirs>() && ...);
  } else {
    return false;
  }
}

}  // namespace kiln::test

/// Checks one row of a table of functions, such as KILN_CUDA_FUNCTIONS.
#define KILN_CHECK_LIBRARY_FUNCTION(name, ...) \
  CHECK(kiln::test::same_abi(std::add_pointer_t<__VA_ARGS__>(), std::decay_t<decltype(name)>()));
