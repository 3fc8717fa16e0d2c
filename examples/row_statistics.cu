// Normalises each row, and counts in `votes` the column of each row's largest value.
#include <kiln/device/atomic.h>
#include <kiln/device/half.h>
#include <kiln/device/reduce.h>
#include <kiln/device/welford.h>

using T = ${T};
constexpr int per_thread = 16 / sizeof(T);

// One block for each row, and 16 bytes of the row for each thread.
extern "C" __global__ void row_statistics(const T* x, T* y, kiln::half* votes) {
  const int columns = kiln::block_size() * per_thread;
  const int first = kiln::thread_rank() * per_thread;
  const long long offset = 1LL * blockIdx.x * columns + first;

  auto values = kiln::load_as<float, per_thread>(x + offset);
  const auto row = kiln::block_reduce(kiln::welford<float>::of(values.elements), kiln::sum_op{});
  const float scale = kiln::rsqrt(row.variance() + 1e-5f);

  auto best = kiln::arg_max_op::identity<kiln::arg_value<float, int>>();
  for (int i = 0; i < per_thread; ++i) {
    best = kiln::arg_max_op{}(best, {values[i], first + i});
    values[i] = (values[i] - row.mean) * scale;
  }
  kiln::store(y + offset, values);

  best = kiln::block_reduce(best, kiln::arg_max_op{});
  if (kiln::thread_rank() == 0) kiln::atomic_add(votes, best.index, columns, 1);
}
