#include "kiln/jit/device.hpp"

#include "kiln/driver/driver.hpp"

namespace kiln {

const DeviceInfo& Device::info() const { return context_->device(); }

void* Device::allocate(std::size_t bytes) const {
  return bytes > 0 ? context_->allocate(bytes) : nullptr;
}

void Device::release(void* memory) const noexcept {
  if (memory != nullptr) context_->release(memory);
}

void Device::copy(void* to, const void* from, std::size_t bytes, Stream stream) const {
  if (bytes > 0) context_->copy(to, from, bytes, stream);
  context_->synchronize(stream);
}

void Device::fill(void* memory, unsigned char byte, std::size_t bytes, Stream stream) const {
  if (bytes > 0) context_->fill(memory, byte, bytes, stream);
}

void Device::synchronize(Stream stream) const { context_->synchronize(stream); }

double Device::time(const std::function<void()>& enqueue, Stream stream) const {
  return context_->time(stream, enqueue);
}

}  // namespace kiln
