#pragma once

#include <cstddef>
#include <functional>

#include "kiln/driver/device_info.hpp"
#include "kiln/driver/launch.hpp"

namespace kiln {

class Context;

/// A GPU, or the simulator, as seen through one context. Get it from `Jit::device`.
class Device {
 public:
  explicit Device(Context& context) : context_(&context) {}

  const DeviceInfo& info() const;

  /// `Buffer` pairs these for you. No bytes give a null pointer.
  void* allocate(std::size_t bytes) const;
  void release(void* memory) const noexcept;

  /// Copies between host and device memory in any direction, after the stream's earlier work, and
  /// waits for it.
  void copy(void* to, const void* from, std::size_t bytes, Stream stream = {}) const;

  /// Sets bytes in stream order.
  void fill(void* memory, unsigned char byte, std::size_t bytes, Stream stream = {}) const;

  void synchronize(Stream stream = {}) const;

  /// The seconds that the device spends on what `enqueue` puts in the stream. Waits for it.
  double time(const std::function<void()>& enqueue, Stream stream = {}) const;

 private:
  Context* context_;
};

}  // namespace kiln
