#include <kiln/device/warp_atomic.h>

using T = ${T};

enum class Add { plain, packed, combined };

template <Add How>
__global__ void scatter(T* targets, long long size, const long long* indices, const T* values) {
  const long long i = 1LL * blockIdx.x * blockDim.x + threadIdx.x;
  if constexpr (How == Add::plain) {
    kiln::atomic_add(targets + indices[i], values[i]);
  } else if constexpr (How == Add::packed) {
    kiln::atomic_add(targets, indices[i], size, values[i]);
  } else {
    kiln::warp_atomic_add(targets, indices[i], size, values[i], kiln::all_lanes);
  }
}
