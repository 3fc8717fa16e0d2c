// <cstdint> and <stdint.h>. The types are those that hipRTC 6 and libcu++ declare, since a name may
// be declared twice only as the same type.
#pragma once

#include <kiln/std/climits.h>

// clang-format off
#define KILN_STD_INTEGERS(name, Signed, Unsigned) \
  using int##name##_t = Signed;                   \
  using uint##name##_t = Unsigned;                \
  namespace std { using ::int##name##_t; using ::uint##name##_t; }
#define KILN_STD_WIDTH(bits, T)                         \
  KILN_STD_INTEGERS(bits, signed T, unsigned T)         \
  KILN_STD_INTEGERS(_fast##bits, signed T, unsigned T)  \
  KILN_STD_INTEGERS(_least##bits, signed T, unsigned T)
// clang-format on

KILN_STD_WIDTH(8, char)
KILN_STD_WIDTH(16, short)
KILN_STD_WIDTH(32, int)
KILN_STD_WIDTH(64, long long)
KILN_STD_INTEGERS(ptr, long long, unsigned long long)
KILN_STD_INTEGERS(max, long long, unsigned long long)

#undef KILN_STD_WIDTH
#undef KILN_STD_INTEGERS

#ifndef INT8_MAX  // libcu++ may have come first
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define INTMAX_MIN INT64_MIN
#define INTMAX_MAX INT64_MAX
#define UINTMAX_MAX UINT64_MAX
#define PTRDIFF_MIN INT64_MIN
#define PTRDIFF_MAX INT64_MAX
#define SIZE_MAX UINT64_MAX

#define INT8_C(digits) digits
#define UINT8_C(digits) digits
#define INT16_C(digits) digits
#define UINT16_C(digits) digits
#define INT32_C(digits) digits
#define UINT32_C(digits) digits##U
#define INT64_C(digits) digits##LL
#define UINT64_C(digits) digits##ULL
#define INTMAX_C(digits) digits##LL
#define UINTMAX_C(digits) digits##ULL
#endif
