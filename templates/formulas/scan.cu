// What the scan schedules know of the user's formula and operands.
#include <kiln/device/ops/chunk.h>
#include <kiln/device/ops/reducers.h>

// clang-format off
namespace kiln::formula {
${helpers}
${operators}
using kiln_Op = ${op};

struct Before {
  KILN_DEVICE auto operator()(int, ${parameters}) const { return ops::${conversion}(${value}); }
};

template <class kiln_Results>
struct After {
  const kiln_Results& kiln_results;

  KILN_DEVICE void operator()(int kiln_j, ${parameters}) const {
    const auto ${result} = kiln_results[kiln_j];
    ${body}
  }
};
}  // namespace kiln::formula

namespace kiln::ops {
using Args = ${arguments};
using Index = Args::Index;
template <int Width> using ChunkOf = Chunk<Width, ${operands}>;
using T = ResultOf<formula::Before, ChunkOf<1>, Args>;
static_assert(is_number_v<T> && sizeof(T) <= 8, "a scan's value must be a number");

using Op = formula::kiln_Op;
constexpr bool exclusive = ${exclusive};
constexpr bool reverse = ${reverse};
}  // namespace kiln::ops
