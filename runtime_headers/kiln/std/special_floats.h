// Infinity and NaN as constant expressions, which NVRTC's front end spells in a way of its own.
#pragma once

#if defined(__GNUC__) || defined(__clang__)
#define KILN_STD_INFINITY __builtin_inff()
#define KILN_STD_NAN __builtin_nanf("")
#else
#define KILN_STD_INFINITY __INFINITY__
#define KILN_STD_NAN __NAN__
#endif
