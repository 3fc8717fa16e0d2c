// Columns that fit in the registers of a block. `blockDim.y` threads share each, and memory is read
// once, however many passes there are.
#include <kiln/device/ops/columns.h>
#include <kiln/device/ops/read_ahead.h>
// clang-format off
${formula}
// clang-format on

namespace kiln::ops {

constexpr int threads = ${threads};
constexpr int unroll = ${unroll};

class HeldColumns {
 public:
  /// A thread past the last column repeats the first, and a chunk past its end repeats its top.
  /// With no branch around them, one pass's values can be kept for the next.
  KILN_DEVICE explicit HeldColumns(const Args& arguments)
      : arguments_(arguments),
        along_((Index(blockIdx.x) * Index(blockDim.x) + Index(threadIdx.x)) * width),
        exists_(along_ < Index(arguments.along.positions)) {
    if (!exists_) along_ = 0;
    row_.begin(top());
    KILN_UNROLL
    for (int k = 0; k < unroll; ++k) chunks_[k].load(at(k), row_);
  }

  template <int pass = 0>
  KILN_DEVICE void reduce() {
    if constexpr (pass < passes) {
      Array<States<pass>, width> states = accumulate<pass>();
      if (blockDim.y > 1) states = merge_columns<threads, width>(states);
      if (folds) fold_columns<threads>(states, fold_in(arguments_), fold_step_in(arguments_));
      row_.learn(top(), states);
      reduce<pass + 1>();
    } else if (exists_) {
      if (stores_rows && threadIdx.y == 0) row_.store(top());
      KILN_UNROLL
      for (int k = 0; k < unroll; ++k) {
        if (!stores_elements || !has(k)) break;
        chunks_[k].store(at(k), row_, true);
      }
    }
  }

 private:
  static KILN_DEVICE Index across(int k) { return Index(threadIdx.y + k * blockDim.y); }
  KILN_DEVICE bool has(int k) const { return across(k) < Index(arguments_.across.positions); }
  KILN_DEVICE At top() const { return {arguments_, 0, along_}; }
  KILN_DEVICE At at(int k) const { return {arguments_, has(k) ? across(k) : 0, along_}; }

  template <int pass>
  KILN_DEVICE Array<States<pass>, width> accumulate() const {
    auto states = no_states<States<pass>, width>();
    KILN_UNROLL
    for (int k = 0; k < unroll; ++k) {
      const auto terms = chunks_[k].terms(Pass<pass>{}, at(k), row_);
      KILN_UNROLL
      for (int j = 0; j < width; ++j) {
        if (has(k)) states[j].add(Array<typename States<pass>::Term, 1>{{terms[j]}}, across(k), 0);
      }
    }
    return states;
  }

  const Args& arguments_;
  Index along_;
  bool exists_;
  Row row_;
  Chunk<width> chunks_[unroll];
};

extern "C" __global__ void __launch_bounds__(threads) reduce_held_columns(const Args arguments) {
  begin_kernel();
  read_ahead(arguments);
  HeldColumns(arguments).reduce();
}

}  // namespace kiln::ops
