// <cassert>, <cstdio>, <cstdlib>, <cstring>, their C forms and <hip/hip_runtime.h>. A kernel has
// what it can use of them anyway.
#pragma once

#include <kiln/std/cstddef.h>

namespace std {
using ::abs;
using ::memcpy;
using ::memset;
using ::printf;
}  // namespace std
