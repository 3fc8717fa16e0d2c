#pragma once

#include "kiln/ops/layout.hpp"

namespace kiln::ops {

/// The widest load or store.
constexpr int64_t vector_bytes = 16;

/// Whether a schedule can take single elements at the ends of a row.
enum class Edges { allowed, at_the_end, none };

/// Sets the layout's `width`, `lead` and each operand's `access`: the widest chunks, of at most
/// `max_width`, in which the operand `main` moves as whole vectors.
void choose_chunks(Layout& layout, std::size_t main, Edges edges, int64_t max_width = vector_bytes);

/// Whether some row starts or ends with less than a chunk.
bool has_edges(const Layout& layout);

/// Whether the operand's first element and its strides on `axes` are multiples of `width`.
bool is_aligned(const Layout& layout, std::size_t slot, std::span<const Axis> axes, int64_t width);

/// Whether the operand is closer together in `a` than in `b`.
bool is_finer(const AxisGroup& a, const AxisGroup& b, std::size_t slot);

}  // namespace kiln::ops
