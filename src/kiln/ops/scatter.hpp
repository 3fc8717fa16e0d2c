#pragma once

#include <string>
#include <vector>

#include "kiln/ops/generator.hpp"
#include "kiln/ops/reducer.hpp"

namespace kiln {

/// How a scatter sums floats. Integers, minima and maxima are exact in any order.
enum class Accumulation {
  /// Small floats are summed in f32 and rounded once. The order may vary from run to run.
  wide,
  /// The output's own atomics, which may round after every update. It needs no workspace.
  native,
  /// Like `wide`, in a fixed order: the same bits every run.
  deterministic,
};

struct ScatterSpec {
  /// The call's first input is the tensor of indices, under the name `index`. These follow it.
  std::vector<std::string> inputs{};
  int axis = 0;

  /// sum, min or max.
  Reducer reducer = Reducer::sum;

  /// The expression to scatter. By default, the first of `inputs`.
  std::string value{};

  Accumulation accumulation = Accumulation::wide;
  std::string index = "index";

  // As in ElementwiseSpec. The indices are those of the update.
  std::vector<std::string> scalars{};
  std::vector<std::string> tables{};
  std::vector<std::string> indices{};
  std::string flat_index{};
  std::string helpers{};
  std::vector<std::string> options{};
};

/// `out[i][index[i][j][k]][k] += value[i][j][k]`, here for axis 1. The index and the inputs
/// broadcast together, but an index with one axis lies along `axis`, and so picks whole slices as
/// `index_add` does. An index out of range writes nothing, and is reported: see `check_indices`.
class Scatter : public Generator {
 public:
  Scatter(const Jit& jit, ScatterSpec spec);
};

}  // namespace kiln
