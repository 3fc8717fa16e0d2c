#pragma once

#include "kiln/ops/reduction.hpp"

// Cheaper ways to say a reduction's steps.

namespace kiln::ops {

/// Marks the divisors that are the same for a whole row, whose reciprocal is then taken just once.
ReductionSpec with_row_divisors(ReductionSpec spec);

/// Takes each variance, and the mean of the same values, in a second pass around a first mean. That
/// is less arithmetic than one pass, and so is for rows that stay in registers.
ReductionSpec with_centred_variances(ReductionSpec spec);

/// Without blanks, for comparing.
std::string squeezed(std::string code);

bool reduces_by(const ReductionStep& step, Reducer reducer);

/// Whether some step takes a variance of this expression.
bool has_variance_of(const ReductionSpec& spec, const std::string& expression);

}  // namespace kiln::ops
