#include "small_float_cases.h"

using namespace kiln;

__device__ int element() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

template <class T>
__global__ void convert(const test::Sources* sources, test::Conversions<T>* results, int count) {
  if (element() < count) results[element()] = test::convert_all<T>(sources[element()]);
}

template <class T>
__global__ void compute(const vec<T, 4>* operands, test::Arithmetic<T>* results, int count) {
  if (element() < count) results[element()] = test::compute_all(operands[element()]);
}
