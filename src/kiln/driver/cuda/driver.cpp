#include "kiln/driver/cuda/driver.hpp"

#include <array>
#include <map>
#include <mutex>
#include <vector>

#include "kiln/core/fail.hpp"
#include "kiln/driver/cuda/context.hpp"

namespace kiln::cuda {
namespace {

Api initialize() {
  const Api api{
      LibrarySearch{.what = "NVIDIA's driver (libcuda.so.1)",
                    .candidates = {"libcuda.so.1"},
                    .places = {"the loader's path"},
                    .advice = "Install a driver for CUDA 12.0 or newer to run on an NVIDIA GPU."}
          .open()};
  try {
    api.check(api.cuInit(0));
  } catch (const VendorError& error) {
    fail<UnavailableError>("NVIDIA's driver found no usable GPU: {}", error.what());
  }
  return api;
}

DeviceInfo describe_device(const Api& api, int index) {
  const auto attribute = [&](DeviceAttribute first, int step = 0) {
    int value = 0;
    api.check(api.cuDeviceGetAttribute(
        &value, static_cast<DeviceAttribute>(static_cast<int>(first) + step), index));
    return value;
  };
  const auto three = [&](DeviceAttribute x) {
    return Dim3(attribute(x), attribute(x, 1), attribute(x, 2));
  };
  std::array<char, 256> name{};
  api.check(api.cuDeviceGetName(name.data(), name.size() - 1, index));
  std::size_t memory_bytes = 0;
  api.check(api.cuDeviceTotalMem_v2(&memory_bytes, index));

  using enum DeviceAttribute;
  return {.index = index,
          .name = name.data(),
          .target = Target::of_device(fmt::format("sm_{}{}", attribute(major), attribute(minor))),
          .multiprocessors = attribute(multiprocessors),
          .memory_bytes = memory_bytes,
          .max_shared_bytes = static_cast<std::size_t>(attribute(max_shared_opt_in)),
          .max_grid = three(max_grid_x),
          .max_block = three(max_block_x)};
}

class CudaDriver final : public Driver {
 public:
  CudaDriver() : api_(initialize()) {
    int count = 0;
    api_.check(api_.cuDeviceGetCount(&count));
    if (count == 0) throw UnavailableError("NVIDIA's driver found no GPU");
    for (int index = 0; index < count; ++index) devices_.push_back(describe_device(api_, index));
    primaries_.resize(devices_.size());
  }

  std::string description() const override {
    const int version = api_.version();
    return fmt::format("CUDA driver {}.{} ({})", version / 1000, version % 1000 / 10,
                       api_.library.path().string());
  }

  std::span<const DeviceInfo> devices() const override { return devices_; }

  Context& primary_context(int device) override {
    if (device < 0 || device >= std::ssize(devices_)) {
      fail("there is no device {}: NVIDIA's driver found {}", device, devices_.size());
    }
    std::unique_lock lock(mutex_);
    ContextHandle& primary = primaries_[static_cast<std::size_t>(device)];
    unsigned long long id = 0;
    // After cudaDeviceReset it has to be retained again.
    if (primary == nullptr || api_.cuCtxGetId(primary, &id).code != Result::success) {
      api_.check(api_.cuDevicePrimaryCtxRetain(&primary, device));
    }
    const ContextHandle handle = primary;
    lock.unlock();
    return context_for(handle);
  }

  Context& context_of(Stream stream, Context* fallback) override {
    ContextHandle handle = nullptr;
    api_.check(is_default(stream) ? api_.cuCtxGetCurrent(&handle)
                                  : api_.cuStreamGetCtx(stream.handle, &handle));
    if (handle != nullptr) return context_for(handle);
    if (fallback == nullptr) return primary_context(0);
    const bool alive = static_cast<const CudaContext*>(fallback)->is_alive();
    return alive ? *fallback : primary_context(fallback->device().index);
  }

 private:
  /// By id, since a new context can get the address of a destroyed one.
  CudaContext& context_for(ContextHandle handle) {
    unsigned long long id = 0;
    api_.check(api_.cuCtxGetId(handle, &id));
    static thread_local CudaContext* last = nullptr;
    if (last != nullptr && last->id() == id) return *last;

    const ContextScope scope(api_, handle);
    int device = 0;
    api_.check(api_.cuCtxGetDevice(&device));
    const DeviceInfo& info = devices_.at(static_cast<std::size_t>(device));
    const std::scoped_lock lock(mutex_);
    last = &contexts_.try_emplace(id, api_, handle, id, info).first->second;
    return *last;
  }

  Api api_;
  std::vector<DeviceInfo> devices_;
  std::mutex mutex_;
  std::vector<ContextHandle> primaries_;
  std::map<unsigned long long, CudaContext> contexts_;
};

}  // namespace

Driver& open_driver() {
  static Driver& driver = *new CudaDriver;
  return driver;
}

}  // namespace kiln::cuda
