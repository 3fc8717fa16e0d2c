#pragma once

#include <string>

#include "kiln/ops/scatter_work.hpp"

// The host's side of <kiln/device/ops/sinks.h>.

namespace kiln::ops {

/// How `scatter_atomic` shares out the updates and combines them.
struct Sinks {
  std::string combining;
  int64_t threads;
  int64_t unroll;
  int64_t rounds = 1;        ///< batches for one block
  int64_t slots = 0;         ///< of the bins or the cache
  int64_t shared_bytes = 0;  ///< dynamic
  int64_t windows = 1;
  int64_t least_resident = 0;  ///< blocks on a multiprocessor, or 0 to leave it to the compiler

  int64_t queues = 1;
  int64_t queue_depth = 0;  ///< 0 without queues

  int64_t batches(const Layout& layout) const {
    return divide_up(layout.along.count(), threads * unroll * layout.width);
  }
};

/// Whether the whole output fits in the shared memory of a small block.
bool fits_in_bins(const ScatterWork& work);

/// `destination` is the type that the atomics work on.
Sinks choose_sinks(const ScatterWork& work, bool in_slices, DType destination);

}  // namespace kiln::ops
