// Describes a kernel's parameters. The kernel's compiler applies this to the declared types and the
// host's compiler to the arguments, so a launch is checked by comparing integers.
#pragma once

// The vendors' small floats, which would otherwise pass for each other as structs of two bytes.
struct __half;
struct __nv_bfloat16;
struct __hip_bfloat16;

namespace kiln::signature {

enum Kind : unsigned { pointer, boolean, signed_integer, unsigned_integer, floating, record };

// Codes are stored in caches and bundles: their layout must not change.
struct Type {
  unsigned code;

  constexpr Kind kind() const { return Kind(code & 15); }
  constexpr unsigned exponent_bits() const { return code >> 4 & 15; }  // tells half from bf16
  constexpr unsigned size() const { return code >> 8; }
};

template <class T, Kind kind, unsigned exponent_bits = 0>
inline constexpr unsigned encode = unsigned(sizeof(T)) << 8 | exponent_bits << 4 | kind;

template <class T, bool is_enum = __is_enum(T), bool is_record = __is_class(T) || __is_union(T),
          class = void>
inline constexpr unsigned code_of = encode<T, (T(-1) < T(1) ? signed_integer : unsigned_integer)>;

template <class T>
inline constexpr unsigned code_of<T, true, false> = code_of<__underlying_type(T)>;
template <class T, class Void>
inline constexpr unsigned code_of<T, false, true, Void> = encode<T, record>;
template <class T>
inline constexpr unsigned code_of<T, false, true, decltype(void(T::exponent_bits))> =
    encode<T, floating, T::exponent_bits>;
template <class T>
inline constexpr unsigned code_of<T*, false, false> = encode<T*, pointer>;
template <>
inline constexpr unsigned code_of<decltype(nullptr)> = encode<void*, pointer>;
template <>
inline constexpr unsigned code_of<bool> = encode<bool, boolean>;
template <>
inline constexpr unsigned code_of<float> = encode<float, floating, 8>;
template <>
inline constexpr unsigned code_of<double> = encode<double, floating, 11>;
template <>
inline constexpr unsigned code_of<__half, false, true> = encode<short, floating, 5>;
template <>
inline constexpr unsigned code_of<__nv_bfloat16, false, true> = encode<short, floating, 8>;
template <>
inline constexpr unsigned code_of<__hip_bfloat16, false, true> = encode<short, floating, 8>;

template <unsigned... code>
struct codes {};

#if defined(__CUDACC_RTC__) || defined(__HIPCC_RTC__) || defined(KILN_SIM)
template <class... Parameters>
__device__ codes<code_of<Parameters>...> of(void (*kernel)(Parameters...));

// The mangled name of `probe<decltype(of(kernel))>` spells out the codes.
template <class Codes>
__device__ char probe;
#endif

}  // namespace kiln::signature
