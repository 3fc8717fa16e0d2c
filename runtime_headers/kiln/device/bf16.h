// bfloat16: the range of a float, with 7 mantissa bits.
#pragma once

#include <kiln/device/arch/bf16.h>
#include <kiln/device/small_float.h>

namespace kiln {

using bf16 = small_float<bf16_format>;

}  // namespace kiln
