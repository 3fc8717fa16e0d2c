#pragma once

#include "kiln/core/shared_library.hpp"
#include "support/testing.hpp"

namespace kiln::test {

inline Jit& nvidia_gpu(int least_capability = 0) {
  const Target target = jit().target();
  if (target.backend() != Backend::cuda || target.compute_capability() < least_capability) {
    skip("there is no such NVIDIA GPU");
  }
  return jit();
}

/// A program that uses NVIDIA's driver, real or not, on its own account.
class CudaCaller {
 public:
  using Handle = void*;

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    CAPTURE(name);
    REQUIRE(reinterpret_cast<int (*)(Arguments...)>(library_.symbol(name))(arguments...) == 0);
  }

  /// For the functions that make a handle.
  template <class... Arguments>
  Handle make(const char* name, Arguments... arguments) const {
    Handle made = nullptr;
    call(name, &made, arguments...);
    return made;
  }

  Handle current_context() const { return make("cuCtxGetCurrent"); }
  Handle push_new_context(int device) const { return make("cuCtxCreate_v2", 0U, device); }
  void pop_context() const { make("cuCtxPopCurrent_v2"); }

  /// In the device's primary context, which does not become current.
  Stream new_stream(int device) const {
    call("cuCtxPushCurrent_v2", make("cuDevicePrimaryCtxRetain", device));
    const Stream stream(make("cuStreamCreate", 1U));  // non-blocking
    pop_context();
    return stream;
  }

 private:
  SharedLibrary library_ = SharedLibrary::open("libcuda.so.1");
};

}  // namespace kiln::test
