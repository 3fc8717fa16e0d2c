#include "kiln/driver/cuda/context.hpp"

#include <cstdint>

#include "kiln/core/fail.hpp"

namespace kiln::cuda {
namespace {

/// A cubin loads on any driver of its major version, but PTX only on one as new as its compiler.
void require_driver_for(const Binary& binary, int driver) {
  const bool too_old = binary.target.starts_with("compute_")
                           ? driver < binary.toolkit_version
                           : driver / 1000 < binary.toolkit_version / 1000;
  if (!too_old) return;
  fail<UnavailableError>(
      "{} compiled this kernel for {}, but the driver only supports CUDA {}.{}. Update the driver, "
      "or set KILN_NVRTC to an NVRTC of that version.",
      binary.compiler, binary.target, driver / 1000, driver % 1000 / 10);
}

class Event {
 public:
  explicit Event(const Api& api) : api_(api) { api.check(api.cuEventCreate(&handle_, 0)); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { (void)api_.cuEventDestroy_v2(handle_); }

  EventHandle get() const { return handle_; }

 private:
  const Api& api_;
  EventHandle handle_ = nullptr;
};

}  // namespace

ModuleHandle CudaContext::module_of(const Binary& binary, std::string_view kernel) {
  if (const auto loaded = modules_.find(binary.image_digest); loaded != modules_.end()) {
    return loaded->second;
  }
  require_driver_for(binary, api_.version());
  ModuleHandle module = nullptr;
  api_.check(api_.cuModuleLoadData(&module, binary.image.c_str()), kernel);
  return modules_[binary.image_digest] = module;
}

const Function& CudaContext::function(const Binary& binary, const KernelSymbol& kernel) {
  const ContextScope scope(api_, handle_);
  const CaptureExemption exemption(api_);
  const std::scoped_lock lock(mutex_);
  const ModuleHandle module = module_of(binary, kernel.name);
  return functions_
      .try_emplace({binary.image_digest, kernel.lowered}, api_, handle_, device_, module, kernel)
      .first->second;
}

DeviceRange CudaContext::variable(const Binary& binary, const VariableSymbol& variable) {
  const ContextScope scope(api_, handle_);
  const CaptureExemption exemption(api_);
  const std::scoped_lock lock(mutex_);
  DeviceRange range{};
  api_.check(api_.cuModuleGetGlobal_v2(&range.data, &range.bytes, module_of(binary, variable.name),
                                       variable.lowered.c_str()),
             variable.name);
  return range;
}

/// At exit the driver may be gone, and the owner may have destroyed the context: its memory went
/// too.
void CudaContext::ignoring_errors(const auto& call) noexcept {
  unsigned long long id = 0;
  if (api_.cuCtxGetId(handle_, &id).code != Result::success || id != id_) return;
  if (api_.cuCtxPushCurrent_v2(handle_).code != Result::success) return;
  (void)call();
  ContextHandle popped = nullptr;
  (void)api_.cuCtxPopCurrent_v2(&popped);
}

void* CudaContext::allocate(std::size_t bytes) {
  const ContextScope scope(api_, handle_);
  Address memory = nullptr;
  api_.check(api_.cuMemAlloc_v2(&memory, bytes));
  return memory;
}

void CudaContext::release(void* memory) noexcept {
  ignoring_errors([&] { return api_.cuMemFree_v2(memory); });
}

/// The device's default pool gives its memory back at every synchronisation, and its settings are
/// the application's. This one keeps up to an eighth of the device, so a warm call maps nothing.
PoolHandle CudaContext::pool() {
  const std::scoped_lock lock(pool_mutex_);
  if (pool_ == nullptr) {
    const CaptureExemption exemption(api_);
    const PoolProperties properties{.device = device_.index};
    api_.check(api_.cuMemPoolCreate(&pool_, &properties));
    std::uint64_t kept_bytes = device_.memory_bytes / 8;
    api_.check(api_.cuMemPoolSetAttribute(pool_, PoolAttribute::release_threshold, &kept_bytes));
  }
  return pool_;
}

void* CudaContext::allocate_on(Stream stream, std::size_t bytes) {
  const ContextScope scope(api_, handle_);
  const CaptureExemption exemption(api_);  // another stream may be capturing
  Address memory = nullptr;
  api_.check(api_.cuMemAllocFromPoolAsync(&memory, bytes, pool(), stream.handle));
  return memory;
}

void CudaContext::release_on(Stream stream, void* memory) noexcept {
  CaptureMode mode = CaptureMode::relaxed;
  (void)api_.cuThreadExchangeStreamCaptureMode(&mode);
  ignoring_errors([&] { return api_.cuMemFreeAsync(memory, stream.handle); });
  (void)api_.cuThreadExchangeStreamCaptureMode(&mode);
}

void* CudaContext::allocate_mapped(std::size_t bytes) {
  const ContextScope scope(api_, handle_);
  const CaptureExemption exemption(api_);
  void* memory = nullptr;
  api_.check(api_.cuMemHostAlloc(&memory, bytes, host_memory_portable_and_mapped));
  return memory;
}

void CudaContext::copy(void* to, const void* from, std::size_t bytes, Stream stream) {
  const ContextScope scope(api_, handle_);
  api_.check(api_.cuMemcpyAsync(to, from, bytes, stream.handle));
}

void CudaContext::fill(void* memory, unsigned char byte, std::size_t bytes, Stream stream) {
  const ContextScope scope(api_, handle_);
  api_.check(api_.cuMemsetD8Async(memory, byte, bytes, stream.handle));
}

void CudaContext::synchronize(Stream stream) {
  const ContextScope scope(api_, handle_);
  api_.check(api_.cuStreamSynchronize(stream.handle));
}

double CudaContext::time(Stream stream, const std::function<void()>& enqueue) {
  const ContextScope scope(api_, handle_);
  const Event start(api_);
  const Event end(api_);
  api_.check(api_.cuEventRecord(start.get(), stream.handle));
  enqueue();
  api_.check(api_.cuEventRecord(end.get(), stream.handle));
  api_.check(api_.cuEventSynchronize(end.get()));
  float milliseconds = 0;
  api_.check(api_.cuEventElapsedTime(&milliseconds, start.get(), end.get()));
  return static_cast<double>(milliseconds) / 1000;
}

}  // namespace kiln::cuda
