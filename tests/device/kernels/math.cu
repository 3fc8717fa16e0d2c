#include <kiln/device/atomic.h>
#include <kiln/device/bf16.h>
#include <kiln/device/divider.h>
#include <kiln/device/half.h>

#include "math_functions.h"

using kiln::test::Function;

template <class T>
__global__ void apply(int function, const T* x, T* y, int count) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < count) y[i] = kiln::test::evaluate(static_cast<Function>(function), x[i]);
}

extern "C" __global__ void raise_each(const float* operands, float* powers) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  powers[i] = kiln::pow(operands[2 * i], operands[2 * i + 1]);
}

/// Each thread takes 256 floats.
extern "C" __global__ void find_worst_error(int function, double* worst) {
  const auto chosen = static_cast<Function>(function);
  double error = 0;
  for (unsigned low = 0; low < 256; ++low) {
    const auto x = kiln::bit_cast<float>((blockIdx.x * blockDim.x + threadIdx.x) << 8 | low);
    error = kiln::max(error, kiln::test::error_of(chosen, x, kiln::test::evaluate(chosen, x)));
  }
  kiln::atomic_max(worst, error);
}

template <class T>
__global__ void divide(const kiln::divider<T>* dividers, const T* numerators, T* results) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const auto [quotient, remainder] = dividers[i].divide(numerators[i]);
  results[2 * i] = quotient;
  results[2 * i + 1] = remainder;
}

// Where a generator puts a formula.
namespace kiln::formula {
__device__ void mix(float x, half h, int n, double* out) {
  const double results[] = {max(x, 0),
                            min(h, 1),
                            clamp(3 * x, -4, 4),
                            pow(x, 2),
                            pow(x, 3),
                            pow(h, 0.5F),
                            sqrt(n),
                            fma(x, n, 1),
                            max(limits<float>::nan(), x),
                            min(x, limits<float>::nan())};
  for (const double result : results) *out++ = result;
}
}  // namespace kiln::formula

// Here the vendor's global functions are visible too.
using namespace kiln;

extern "C" __global__ void mixed_types(float x, kiln::half h, int n, double* out) {
  formula::mix(x, h, n, out);
  const double results[] = {max(x, 0), min(h, h), abs(x),     pow(x, 2),
                            sqrt(h),   sqrt(n),   exp(x - x), relu(x)};
  for (int i = 0; i < 8; ++i) out[10 + i] = results[i];
}
