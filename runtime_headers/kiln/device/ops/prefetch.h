// Kernels that wait on barriers or on other blocks have too few loads in flight to keep memory
// busy. So each thread also asks the cache for the chunks that a later block will load.
#pragma once

#include <kiln/device/ops/chunk.h>

namespace kiln::ops {

template <class T, class Where, class A>
KILN_DEVICE void prefetch_operand(Input<T, Where> input, const At<A>& at) {
  if constexpr (Where::access <= Access::consecutive &&
                Where::template is<Select::varying_across>) {
    arch::prefetch(input.address(at));
  }
}

template <class A>
KILN_DEVICE void prefetch_operand(Operand, const At<A>&) {}

template <int Width, class... Kind, class A>
KILN_DEVICE void prefetch(const Chunk<Width, Kind...>&, const At<A>& at) {
  (prefetch_operand(Kind{}, at), ...);
}

}  // namespace kiln::ops
