#pragma once

#include <array>

namespace kiln::test {

/// Every shipped template must compile for each of `gpu_targets`.
inline constexpr std::array nvidia_targets = {"sm_75", "sm_80", "sm_90", "sm_100", "sm_120"};
inline constexpr std::array amd_targets = {"gfx90a", "gfx942", "gfx1100", "gfx1201"};
inline constexpr std::array gpu_targets = {"sm_75",  "sm_80",  "sm_90",   "sm_100", "sm_120",
                                           "gfx90a", "gfx942", "gfx1100", "gfx1201"};

}  // namespace kiln::test
