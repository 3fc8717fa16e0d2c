#include "kiln/ops/scatter_work.hpp"

#include <numeric>

#include "kiln/ops/declarations.hpp"
#include "kiln/ops/overlap.hpp"
#include "kiln/ops/reducer_facts.hpp"

namespace kiln::ops {

int64_t ScatterWork::lowest() const {
  return Extent(output).begin / static_cast<int64_t>(size_of(output.dtype));
}

int64_t ScatterWork::span() const {
  return Extent(output).end / static_cast<int64_t>(size_of(output.dtype)) - lowest();
}

std::vector<int> ScatterWork::slice_axes() const {
  std::vector<int> axes = other_axes(layout.shape, {axis});
  std::erase_if(axes,
                [&](int each) { return layout.operands[index_slot].view.strides[each] != 0; });
  return axes;
}

int64_t ScatterWork::max_slice_width() const {
  return std::gcd(std::gcd(output.strides[axis], lowest()), int64_t{8});
}

int64_t ScatterWork::wide_bytes() const {
  return std::max<int64_t>(4, static_cast<int64_t>(size_of(output.dtype)));
}

Value ScatterWork::formula() const {
  return fill_formula("scatter.cu", layout,
                      {{"op", facts_of(spec.reducer).op},
                       {"target", operand_type(layout, output_slot())},
                       {"index", spec.index},
                       {"value", expression(spec.value, "value")}},
                      Outputs::not_at_all);
}

}  // namespace kiln::ops
