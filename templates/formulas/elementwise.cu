// What the elementwise schedules know of the user's formula and operands.
#include <kiln/device/math.h>
#include <kiln/device/ops/chunk.h>

// clang-format off
namespace kiln::formula {
${helpers}

struct Body {
  KILN_DEVICE void operator()(int, ${parameters}) const {
    ${body}
  }
};
}  // namespace kiln::formula

namespace kiln::ops {
using Args = ${arguments};
using Index = Args::Index;
template <int Width> using ChunkOf = Chunk<Width, ${operands}>;
}  // namespace kiln::ops
