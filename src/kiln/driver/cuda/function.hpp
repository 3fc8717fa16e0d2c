#pragma once

#include <atomic>
#include <string>

#include "kiln/driver/cuda/api.hpp"
#include "kiln/driver/driver.hpp"

namespace kiln::cuda {

class CudaFunction final : public Function {
 public:
  /// `context` must be current.
  CudaFunction(const Api& api, ContextHandle context, const DeviceInfo& device, ModuleHandle module,
               const KernelSymbol& kernel);

  Attributes attributes() const override { return attributes_; }
  int resident_blocks(int threads, std::size_t shared_bytes) const override;
  void launch(const Launch& launch, void** arguments) const override;

 private:
  int attribute(FunctionAttribute which) const;
  void opt_in_to(std::size_t shared_bytes) const;
  void launch_with_attributes(const Launch& launch, void** arguments) const;

  const Api& api_;
  ContextHandle context_;
  const DeviceInfo& device_;
  std::string name_;
  FunctionHandle handle_ = nullptr;
  Attributes attributes_{};
  mutable std::atomic<bool> opted_in_ = false;
};

}  // namespace kiln::cuda
