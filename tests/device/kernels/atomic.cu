#include <kiln/device/fp8.h>
#include <kiln/device/pair.h>
#include <kiln/device/warp_atomic.h>

#include "atomic_forms.h"

using namespace kiln;
using test::Form;

template <class T>
__device__ void update(Form form, T* array, int size, int index, float value, lane_mask mask) {
  switch (form) {
    case Form::plain: atomic_add(array + index, value); break;
    case Form::packed: atomic_add(array, index, size, value); break;
    case Form::combined: warp_atomic_add(array + index, value, mask); break;
    case Form::combined_packed: warp_atomic_add(array, index, size, value, mask); break;
    case Form::combined_unmasked: warp_atomic_add(array + index, value); break;
    case Form::max: atomic_max(array + index, value); break;
    case Form::min: atomic_min(array + index, value); break;
  }
}

/// Threads with a negative index stay out.
template <class T>
__global__ void scatter(int form, void* array, int size, const int* indices, const float* values) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const lane_mask mask = kiln::ballot(indices[i] >= 0);
  if (indices[i] >= 0) {
    update(static_cast<Form>(form), static_cast<T*>(array), size, indices[i], values[i], mask);
  }
}

/// Adds i % 3 to each element i from 1 to 31.
template <class T>
__device__ void add_each_width(T* array) {
  vec<float, 32> pattern;
  for (int i = 0; i < 32; ++i) pattern[i] = static_cast<float>(i % 3);
  atomic_add(array + 1, load<1>(&pattern[1]));
  atomic_add(array + 2, load<2>(&pattern[2]));
  atomic_add(array + 4, load<4>(&pattern[4]));
  atomic_add(array + 8, load<8>(&pattern[8]));
  atomic_add(array + 16, load<16>(&pattern[16]));
}

template <class T>
__global__ void add_vectors(T* global, T* from_shared) {
  __shared__ vec<T, 32> shared;
  if (thread_rank() == 0) shared = vec<T, 32>::fill(0);
  sync_block();
  add_each_width(global);
  add_each_width(&shared[0]);
  sync_block();
  if (thread_rank() == 0) store(from_shared, shared);
}

template <class T>
__global__ void take_tickets(T* counter, T* tickets) {
  tickets[thread_rank()] = atomic_add(counter, 1);
}
