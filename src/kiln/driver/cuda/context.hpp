#pragma once

#include "kiln/driver/cuda/api.hpp"
#include "kiln/driver/gpu/context.hpp"

namespace kiln::cuda {

class CudaContext final : public GpuContext {
 public:
  CudaContext(const Api& api, ContextHandle handle, unsigned long long id, const DeviceInfo& device)
      : GpuContext(api.calls, device), api_(api), handle_(handle), id_(id) {}

  unsigned long long id() const { return id_; }
  bool is_alive() const noexcept override;

  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override;

 private:
  int enter() const override { return api_.enter(handle_) ? 1 : 0; }
  void leave(int entered) const noexcept override { api_.leave(entered != 0); }
  void require_loadable(const Binary& binary) const override;
  std::unique_ptr<Function> make_function(LoadedKernel kernel) const override;

  const Api& api_;
  ContextHandle handle_;
  unsigned long long id_;
};

}  // namespace kiln::cuda
