#include "kiln/core/tensor.hpp"

#include "kiln/core/fail.hpp"

namespace kiln {

void Dims::fail_too_long() { fail("a tensor can have at most {} dimensions", max_rank); }

std::int64_t element_count(const Dims& shape) {
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t size : shape) {
    if (size < 0) fail("shape {} has a negative size", to_string(shape));
    empty |= size == 0;
    if (__builtin_mul_overflow(count, std::max<std::int64_t>(size, 1), &count)) {
      fail("shape {} has more than 2^63 elements", to_string(shape));
    }
  }
  return empty ? 0 : count;
}

Dims contiguous_strides(const Dims& shape) {
  element_count(shape);  // rules out overflow below
  Dims strides = shape;
  std::int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

std::string to_string(const Dims& dims) { return fmt::format("[{}]", fmt::join(dims, ", ")); }

std::string to_string(const TensorView& tensor) {
  return std::string(name_of(tensor.dtype)) + to_string(tensor.shape);
}

}  // namespace kiln
