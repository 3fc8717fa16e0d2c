// Small kernels whose machine code the tests read.
#include <kiln/device/cluster.h>
#include <kiln/device/divider.h>
#include <kiln/device/fp8.h>
#include <kiln/device/pair.h>
#include <kiln/device/warp_atomic.h>

using namespace kiln;

template <class From, class To, int N>
__global__ void convert(const From* x, To* y) {
  store(y + threadIdx.x * N, load<N>(x + threadIdx.x * N));
}

__global__ void multiply_pairs(vec<kiln::half, 8>* x) { x[threadIdx.x] = x[threadIdx.x] * x[512]; }

__global__ void swiglu(vec<bf16, 8>* x) {
  const auto gate = [](float a, float b) { return silu(a) * b; };
  store(&x[threadIdx.x][0], map(gate, cast<float>(x[threadIdx.x]), cast<float>(x[512])));
}

__global__ void activate(float* x) {
  x[threadIdx.x] =
      kiln::max(gelu(x[threadIdx.x]), kiln::tanh(x[512])) + kiln::exp(x[513]) + sigmoid(x[514]);
}

__global__ void divide(u32* x, divider<u32> by) { x[threadIdx.x] = by.quotient(x[threadIdx.x]); }

template <class T>
__global__ void add_one(T* array, int size, float value) {
  atomic_add(array, static_cast<int>(threadIdx.x), size, value);
}

template <class T, int N>
__global__ void add_vector(T* array, const T* values) {
  atomic_add(array + threadIdx.x * N, load<N>(values));
}

__global__ void low_bytes(const float* x, kiln::half* halves, bf16* brains, u8* y) {
  y[0] = static_cast<u8>(kiln::half(x[0]).bits);
  y[2] = static_cast<u8>(bf16(x[1]).bits);
  y[4] = static_cast<u8>(atomic_add(halves, 1).bits);
  y[6] = static_cast<u8>(atomic_add(brains, 1).bits);
}

__global__ void add_combined(bf16* array, const int* indices) {
  warp_atomic_add(array + indices[threadIdx.x], 1);
}

__global__ void reduce_block(arg_value<float>* x) {
  __shared__ block_storage<arg_value<float>> storage;
  x[threadIdx.x] = block_reduce<256>(x[threadIdx.x], arg_max_op{}, storage);
}

__global__ void reduce_cluster(float* x) {
  __shared__ cluster_storage<float, 256, has_clusters ? 8 : 1> storage;
  cluster_reducer reducer(storage);
  const float own = x[threadIdx.x];
  x[threadIdx.x] = reducer.reduce(own - reducer.reduce(own, max_op{}), sum_op{});
}
