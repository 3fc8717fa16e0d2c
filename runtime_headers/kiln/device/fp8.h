// The two OCP 8-bit floats. On every target, converting a value that is too large, infinity
// included, gives the largest finite value of that sign. NaN stays NaN.
#pragma once

#include <kiln/device/arch/fp8.h>
#include <kiln/device/small_float.h>

namespace kiln {

using fp8_e4m3 = small_float<fp8_e4m3_format>;  ///< up to 448, no infinities
using fp8_e5m2 = small_float<fp8_e5m2_format>;  ///< up to 57344

}  // namespace kiln
