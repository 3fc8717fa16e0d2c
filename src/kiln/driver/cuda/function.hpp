#pragma once

#include <atomic>

#include "kiln/driver/cuda/api.hpp"
#include "kiln/driver/gpu/context.hpp"

namespace kiln::cuda {

class CudaFunction final : public Function {
 public:
  CudaFunction(const Api& api, ContextHandle context, const DeviceInfo& device, LoadedKernel kernel)
      : api_(api), context_(context), device_(device), kernel_(std::move(kernel)) {}

  Attributes attributes() const override { return kernel_.attributes; }
  int resident_blocks(int threads, std::size_t shared_bytes) const override;
  void launch(const Launch& launch, void** arguments) const override;

 private:
  void opt_in_to(std::size_t shared_bytes) const;
  void launch_with_attributes(const Launch& launch, void** arguments) const;

  const Api& api_;
  ContextHandle context_;
  const DeviceInfo& device_;
  LoadedKernel kernel_;
  mutable std::atomic<bool> opted_in_ = false;
};

}  // namespace kiln::cuda
