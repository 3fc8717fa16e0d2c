#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

// The vendors' own tags, so that their stream types convert without their headers.
struct CUstream_st;
struct ihipStream_t;

namespace kiln {

/// A cudaStream_t, CUstream or hipStream_t. The default is the current context's default stream.
struct Stream {
  Stream() = default;
  Stream(std::nullptr_t) {}
  Stream(CUstream_st* stream) : handle(stream) {}
  Stream(ihipStream_t* stream) : handle(stream) {}
  explicit Stream(void* stream) : handle(stream) {}

  void* handle = nullptr;
};

/// Wider than the vendors' dim3, so that a size past the device's limit is refused, not cut short.
struct Dim3 {
  Dim3() = default;
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  Dim3(X along_x, Y along_y = 1, Z along_z = 1)
      : x(static_cast<std::int64_t>(along_x)),
        y(static_cast<std::int64_t>(along_y)),
        z(static_cast<std::int64_t>(along_z)) {}

  std::int64_t count() const { return x * y * z; }

  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

struct Launch {
  Dim3 grid{};  ///< in blocks; if it is empty, nothing is launched
  Dim3 block{};
  Stream stream{};

  /// Dynamic shared memory. kiln opts in to more than 48 KB for you.
  std::size_t shared_bytes = 0;

  /// Blocks in a cluster, on sm_90 and later.
  Dim3 cluster{};

  /// All blocks are resident at once, so they may wait for each other.
  bool cooperative = false;

  /// Programmatic dependent launch: the kernel may start before the one ahead of it in the stream
  /// ends, and must call `kiln::wait_for_prior_grid()` before it touches memory. Targets without
  /// this feature run the two in order.
  bool overlap_prior = false;
};

}  // namespace kiln
