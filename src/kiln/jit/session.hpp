#pragma once

#include <atomic>
#include <optional>

#include "kiln/driver/driver.hpp"
#include "kiln/jit/binary_store.hpp"
#include "kiln/jit/jit.hpp"

namespace kiln {

/// What the copies of a Jit and all its kernels share.
class Session {
 public:
  explicit Session(const JitOptions& options);

  BinaryStore& binaries() { return binaries_; }

  Driver& driver() {
    Driver* driver = driver_.load(std::memory_order_acquire);
    return driver != nullptr ? *driver : open_driver();
  }

  Context& context_of(Stream stream, Context* fallback = nullptr) {
    return driver().context_of(stream, fallback);
  }

  /// The named target, or else that of the device.
  Target target_for(Stream stream) { return named_ ? *named_ : target_for(context_of(stream)); }
  const Target& target_for(const Context& context) const {
    return named_ ? *named_ : context.device().target;
  }

 private:
  Driver& open_driver();

  std::optional<Target> named_;
  BinaryStore binaries_;
  std::atomic<Driver*> driver_ = nullptr;
};

}  // namespace kiln
