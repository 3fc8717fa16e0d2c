// IEEE 754 binary16: 5 exponent bits, 10 mantissa bits, largest finite value 65504.
#pragma once

#include <kiln/device/arch/half.h>
#include <kiln/device/small_float.h>

namespace kiln {

using half = small_float<half_format>;

}  // namespace kiln
