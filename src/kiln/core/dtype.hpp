#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace kiln {

// GCC takes these scoped names to shadow types such as kiln::bf16.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"

/// The type of a tensor's elements.
enum class DType : std::uint8_t {
  // clang-format off
  boolean,
  i8, i16, i32, i64,
  u8, u16, u32, u64,
  fp8_e4m3, fp8_e5m2, f16, bf16, f32, f64,
  // clang-format on
};

#pragma GCC diagnostic pop

std::size_t size_of(DType type);

/// The enumerator's spelling, except that `boolean` is "bool".
std::string_view name_of(DType type);

/// The type as kernel source spells it: "float", "kiln::bf16".
std::string_view device_name_of(DType type);

/// Takes either of the two spellings above.
DType parse_dtype(std::string_view name);

constexpr bool is_float(DType type) { return type >= DType::fp8_e4m3; }
constexpr bool is_small_float(DType type) { return is_float(type) && type < DType::f32; }

/// The DType of an arithmetic type or of one of kiln's small floats.
template <class T>
consteval DType dtype_of() {
  if constexpr (std::is_same_v<std::remove_cv_t<T>, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_integral_v<T>) {
    const DType narrowest = std::is_signed_v<T> ? DType::i8 : DType::u8;
    return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  } else if constexpr (std::is_floating_point_v<T>) {
    static_assert(sizeof(T) <= 8, "GPUs have no long double");
    return sizeof(T) == 4 ? DType::f32 : DType::f64;
  } else if constexpr (sizeof(T) == 2) {
    return T::exponent_bits == 5 ? DType::f16 : DType::bf16;
  } else {
    return T::exponent_bits == 4 ? DType::fp8_e4m3 : DType::fp8_e5m2;
  }
}

}  // namespace kiln
