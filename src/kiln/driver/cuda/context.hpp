#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "kiln/driver/cuda/api.hpp"
#include "kiln/driver/cuda/function.hpp"
#include "kiln/driver/driver.hpp"

namespace kiln::cuda {

class CudaContext final : public Context {
 public:
  CudaContext(const Api& api, ContextHandle handle, unsigned long long id, const DeviceInfo& device)
      : api_(api), handle_(handle), id_(id), device_(device) {}

  unsigned long long id() const { return id_; }

  const DeviceInfo& device() const override { return device_; }

  const Function& function(const Binary& binary, const KernelSymbol& kernel) override;
  DeviceRange variable(const Binary& binary, const VariableSymbol& variable) override;

  void* allocate(std::size_t bytes) override;
  void release(void* memory) noexcept override;
  void* allocate_on(Stream stream, std::size_t bytes) override;
  void release_on(Stream stream, void* memory) noexcept override;
  void* allocate_mapped(std::size_t bytes) override;

  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override;
  void fill(void* memory, unsigned char byte, std::size_t bytes, Stream stream) override;
  void synchronize(Stream stream) override;
  double time(Stream stream, const std::function<void()>& enqueue) override;

 private:
  ModuleHandle module_of(const Binary& binary, std::string_view kernel);
  PoolHandle pool();
  void ignoring_errors(const auto& call) noexcept;

  const Api& api_;
  ContextHandle handle_;
  unsigned long long id_;
  const DeviceInfo& device_;

  std::mutex mutex_;
  std::map<Digest, ModuleHandle> modules_;
  std::map<std::pair<Digest, std::string>, CudaFunction> functions_;

  std::mutex pool_mutex_;
  PoolHandle pool_ = nullptr;
};

}  // namespace kiln::cuda
