// Standard headers come before and after the toolkit's, which declare some of the same names.
// clang-format off
#include <cstdint>
#include <type_traits>

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cub/block/block_reduce.cuh>
#include <cuda/atomic>
#include <cuda/std/limits>

#include <cfloat>
#include <cmath>
#include <cstddef>
#include <limits>
#include <kiln/device/half.h>
// clang-format on

namespace cg = cooperative_groups;

static_assert(cuda::std::numeric_limits<int64_t>::max() == INT64_MAX);
static_assert(cuda::std::numeric_limits<float>::max() == std::numeric_limits<float>::max());

__global__ void sum_three_ways(const float* in, float* sums, __half scale, __nv_bfloat16 shift) {
  const float value = in[threadIdx.x] * float(kiln::half(scale)) + __bfloat162float(shift);

  using BlockReduce = cub::BlockReduce<float, 128>;
  __shared__ BlockReduce::TempStorage storage;
  const float block_sum = BlockReduce(storage).Sum(value);
  if (threadIdx.x == 0) sums[0] = block_sum;

  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const float warp_sum = cg::reduce(warp, value, cg::plus<float>());
  if (warp.thread_rank() == 0) atomicAdd(&sums[1], warp_sum);

  cuda::atomic_ref<float, cuda::thread_scope_device>(sums[2]).fetch_add(std::fabs(value));
}
