#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "kiln/driver/driver.hpp"
#include "kiln/driver/gpu/calls.hpp"

namespace kiln::gpu {

/// A kernel that a vendor's driver has loaded.
struct LoadedKernel {
  FunctionHandle handle;
  std::string name;
  Function::Attributes attributes;
};

/// Modules, memory and timing, which work alike under CUDA and HIP.
class GpuContext : public Context {
 public:
  const DeviceInfo& device() const final { return device_; }

  const Function& function(const Binary& binary, const KernelSymbol& kernel) final;
  DeviceRange variable(const Binary& binary, const VariableSymbol& variable) final;

  void* allocate(std::size_t bytes) final;
  void release(void* memory) noexcept final;
  void* allocate_on(Stream stream, std::size_t bytes) final;
  void release_on(Stream stream, void* memory) noexcept final;
  void* allocate_mapped(std::size_t bytes) final;

  void fill(void* memory, unsigned char byte, std::size_t bytes, Stream stream) final;
  void synchronize(Stream stream) final;
  double time(Stream stream, const std::function<void()>& enqueue) final;

 protected:
  GpuContext(const Calls& calls, const DeviceInfo& device) : calls_(calls), device_(device) {}

 private:
  class Scope;

  struct Module {
    std::unique_ptr<const std::string> image;  ///< HIP may read it until the module is unloaded
    ModuleHandle handle = nullptr;
  };

  /// Makes this the thread's current context. `leave` undoes that, given the result.
  virtual int enter() const = 0;
  virtual void leave(int entered) const noexcept = 0;

  /// False once its owner has destroyed it, and its memory with it.
  virtual bool is_alive() const noexcept { return true; }

  virtual void require_loadable(const Binary& /*binary*/) const {}
  virtual std::unique_ptr<Function> make_function(LoadedKernel kernel) const = 0;

  ModuleHandle module_of(const Binary& binary, std::string_view symbol);
  LoadedKernel load(const Binary& binary, const KernelSymbol& kernel);
  PoolHandle pool();
  void ignoring_errors(const auto& call) const noexcept;

  const Calls& calls_;
  const DeviceInfo& device_;

  std::mutex mutex_;
  std::map<Digest, Module> modules_;
  std::map<std::pair<Digest, std::string>, std::unique_ptr<Function>> functions_;

  std::mutex pool_mutex_;
  PoolHandle pool_ = nullptr;
};

}  // namespace kiln::gpu
