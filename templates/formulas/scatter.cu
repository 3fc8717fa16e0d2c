// What the scatter schedules know of the user's formula and operands.
#include <kiln/device/operators.h>
#include <kiln/device/ops/chunk.h>
#include <kiln/device/ops/index_fault.h>

// clang-format off
namespace kiln::ops {
using Args = ${arguments};
using Index = Args::Index;
template <int Width> using ChunkOf = Chunk<Width, ${operands}>;
using Op = ${op};

/// The output, with no stride on the indexed axis.
using Target = ${target};
using T = Target::Element;

/// The type in which updates are combined: at least 32 bits.
using Wide = conditional_t<sizeof(T) >= 4, T, conditional_t<is_float_v<T>, float, int>>;

struct Update {
  i64 index;
  Wide value;
};
}  // namespace kiln::ops

namespace kiln::formula {
${helpers}

struct MakeUpdate {
  KILN_DEVICE ops::Update operator()(int, ${parameters}) const {
    return {i64(${index}), kiln::cast<compute_t<ops::T>>(${value})};
  }
};
}  // namespace kiln::formula
