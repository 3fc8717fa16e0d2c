#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "kiln/core/error.hpp"
#include "kiln/core/tensor.hpp"
#include "kiln/jit/argument.hpp"
#include "kiln/jit/device.hpp"

namespace kiln {

/// Owned device memory, for programs with no allocator of their own. A kernel takes it as a
/// pointer, and a generator as a tensor of one dimension.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  /// Filled with zero bytes.
  Buffer(Device device, std::size_t size) : Buffer(device, size, Uninitialized()) {
    device_.fill(data_, 0, bytes());
    device_.synchronize();  // a non-blocking stream would not wait for the fill
  }

  Buffer(Device device, std::span<const T> values)
      : Buffer(device, values.size(), Uninitialized()) {
    write(values);
  }
  Buffer(Device device, const std::vector<T>& values) : Buffer(device, std::span(values)) {}

  Buffer(Buffer&& other) noexcept
      : device_(other.device_),
        size_(std::exchange(other.size_, 0)),
        data_(std::exchange(other.data_, nullptr)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(device_, other.device_);
    std::swap(size_, other.size_);
    std::swap(data_, other.data_);
    return *this;
  }
  ~Buffer() { device_.release(data_); }

  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  std::size_t bytes() const { return size_ * sizeof(T); }

  /// Both wait for the stream's earlier work, and for the copy.
  void write(std::span<const T> values, Stream stream = {}) {
    require_size(values.size());
    device_.copy(data_, values.data(), bytes(), stream);
  }
  std::vector<T> read(Stream stream = {}) const {
    std::vector<T> values(size_);
    device_.copy(values.data(), data_, bytes(), stream);
    return values;
  }

  /// All of the buffer, as a contiguous tensor.
  TensorView view(const Dims& shape) const {
    require_size(static_cast<std::size_t>(element_count(shape)));
    return {data_, shape};
  }
  operator TensorView() const { return view({static_cast<std::int64_t>(size_)}); }

  Argument as_argument() const { return Argument::of(data_); }

 private:
  struct Uninitialized {};

  Buffer(Device device, std::size_t size, Uninitialized) : device_(device), size_(size) {
    if (size > std::numeric_limits<std::size_t>::max() / sizeof(T)) {
      throw InputError("a buffer of " + std::to_string(size) + " elements is too large");
    }
    data_ = static_cast<T*>(device_.allocate(bytes()));
  }

  void require_size(std::size_t size) const {
    if (size == size_) return;
    throw InputError("the buffer has " + std::to_string(size_) + " elements, not " +
                     std::to_string(size));
  }

  Device device_;
  std::size_t size_;
  T* data_ = nullptr;
};

}  // namespace kiln
