// What the reduction schedules know of the user's steps and operands.
#include <kiln/device/ops/passes.h>
#include <kiln/device/ops/row_divisor.h>

// clang-format off
namespace kiln::formula {
${helpers}
${operators}

/// Passes before the last return terms. The last assigns the outputs that have a value for each element.
template <class kiln_Known, int kiln_pass = kiln_Known::passes>
struct Pass {
  kiln_Known kiln_known;
  i64 kiln_count;

  KILN_DEVICE auto operator()(int, ${parameters}) const {
    ${steps}
  }
};
}  // namespace kiln::formula

namespace kiln::ops {
using Args = ${arguments};
using Index = Args::Index;
template <int Width> using ChunkOf = Chunk<Width, ${operands}>;
template <class K> using StatesAfter = StatesOf<formula::Pass<K>, ChunkOf<1>, Args>;

constexpr int passes = ${passes};
constexpr int state_bytes = ${state_bytes};  // of the largest pass, at most
constexpr bool stores_elements = ${stores_elements};
constexpr bool stores_rows = ${stores_rows};
}  // namespace kiln::ops
