#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "kiln/core/dtype.hpp"

namespace kiln {

constexpr int max_rank = 12;

/// A shape or strides. It lives in place, so that making a view allocates nothing.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) : Dims(std::span(values)) {}
  explicit Dims(std::span<const std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }

  void push_back(std::int64_t value) {
    if (size_ == max_rank) fail_too_long();
    values_[size_++] = value;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t& operator[](int axis) { return values_[axis]; }
  std::int64_t operator[](int axis) const { return values_[axis]; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return values_.data() + size_; }

  friend bool operator==(const Dims& a, const Dims& b) { return std::ranges::equal(a, b); }

 private:
  [[noreturn]] static void fail_too_long();

  std::array<std::int64_t, max_rank> values_{};
  int size_ = 0;
};

/// Row-major strides.
Dims contiguous_strides(const Dims& shape);

/// The product of the sizes. Throws for a negative size and for overflow.
std::int64_t element_count(const Dims& shape);

/// Device memory seen as a tensor. It owns nothing.
struct TensorView {
  TensorView() = default;
  TensorView(const void* first, DType type, const Dims& sizes)
      : TensorView(first, type, sizes, contiguous_strides(sizes)) {}
  TensorView(const void* first, DType type, const Dims& sizes, const Dims& steps)
      : data(const_cast<void*>(first)), dtype(type), shape(sizes), strides(steps) {}

  template <class T>
  TensorView(const T* first, const Dims& sizes) : TensorView(first, dtype_of<T>(), sizes) {}
  template <class T>
  TensorView(const T* first, const Dims& sizes, const Dims& steps)
      : TensorView(first, dtype_of<T>(), sizes, steps) {}

  int rank() const { return shape.size(); }

  void* data = nullptr;  ///< the element at index (0, 0, ...)
  DType dtype = DType::f32;
  Dims shape;
  Dims strides;  ///< in elements; may be zero or negative
};

/// "[2, 3]"
std::string to_string(const Dims& dims);

/// "bf16[2, 3]"
std::string to_string(const TensorView& tensor);

}  // namespace kiln
