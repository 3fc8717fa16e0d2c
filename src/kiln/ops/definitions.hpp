#pragma once

#include <vector>

#include "kiln/ops/reduction.hpp"

/// Common reductions, as specs that you can use as they are or change.
namespace kiln::definitions {

// x -> y, with one value for each row.
ReductionSpec sum(std::vector<int> axes = {});
ReductionSpec mean(std::vector<int> axes = {});
ReductionSpec variance(std::vector<int> axes = {});
ReductionSpec arg_max(std::vector<int> axes = {});

// x -> y, of the same shape.
ReductionSpec softmax(std::vector<int> axes = {-1});
ReductionSpec log_softmax(std::vector<int> axes = {-1});

/// x, weight, bias -> y, with the scalar epsilon.
ReductionSpec layer_norm(std::vector<int> axes = {-1});

/// x, weight -> y, with the scalar epsilon.
ReductionSpec rms_norm(std::vector<int> axes = {-1});

}  // namespace kiln::definitions
