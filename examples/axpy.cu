// y = a * x + y, with `unroll` elements for each thread.
using T = ${T};
constexpr int unroll = ${unroll};

extern "C" __global__ void axpy(float a, const T* x, T* y, long long n) {
  const long long first = 1LL * blockIdx.x * blockDim.x * unroll + threadIdx.x;
  for (int k = 0; k < unroll; ++k) {
    const long long i = first + k * blockDim.x;
    if (i < n) y[i] = T(a * float(x[i]) + float(y[i]));
  }
}
