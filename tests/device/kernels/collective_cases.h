// What the kernels and the host's checks of reductions and scans share.
#pragma once

#include <kiln/device/pair.h>
#include <kiln/device/scan.h>
#include <kiln/device/welford.h>

namespace kiln::test {

/// x -> scale * x + shift, modulo 2^32. Composing is exact, and shows any change of order.
struct Affine {
  u32 scale, shift;
};

struct compose_op {
  KILN_HOST_DEVICE Affine operator()(Affine first, Affine then) const {
    return {first.scale * then.scale, first.shift * then.scale + then.shift};
  }
};

/// Has a size that is no multiple of a word, and no default constructor.
struct Seven {
  KILN_HOST_DEVICE explicit Seven(int lane) { bytes[6] = static_cast<u8>(lane); }
  u8 bytes[7] = {1, 2, 3, 4, 5, 6};
};

struct Ordered {
  Affine reduced, reduced_again;
  scan_result<Affine> scanned;
  Affine inclusive, exclusive;
};

struct Exchanged {
  u64 votes, peers;
  int lane, by_index, up, down, by_xor;
};

struct Statistics {
  float sum, sum_of_squares, largest, smallest;
  arg_value<float> arg_max;
  arg_value<bf16, int> arg_min;
  key_value<half> counts;
  welford<float> moments;
};

}  // namespace kiln::test
