#include "kiln/driver/cuda/function.hpp"

#include <array>
#include <tuple>

namespace kiln::cuda {
namespace {

constexpr std::size_t shared_bytes_without_opt_in = std::size_t{48} << 10;
constexpr int largest_portable_cluster = 8;

unsigned narrow(std::int64_t size) { return static_cast<unsigned>(size); }

}  // namespace

CudaFunction::CudaFunction(const Api& api, ContextHandle context, const DeviceInfo& device,
                           ModuleHandle module, const KernelSymbol& kernel)
    : api_(api), context_(context), device_(device), name_(kernel.name) {
  api_.check(api_.cuModuleGetFunction(&handle_, module, kernel.lowered.c_str()), name_);
  attributes_ = {.resources = {.registers = attribute(FunctionAttribute::registers),
                               .spill_bytes = kernel.resources.value_or(Resources()).spill_bytes,
                               .local_bytes = attribute(FunctionAttribute::local_bytes),
                               .shared_bytes = attribute(FunctionAttribute::shared_bytes)},
                 .max_threads = attribute(FunctionAttribute::max_threads)};
}

int CudaFunction::attribute(FunctionAttribute which) const {
  int value = 0;
  api_.check(api_.cuFuncGetAttribute(&value, which, handle_), name_);
  return value;
}

void CudaFunction::opt_in_to(std::size_t shared_bytes) const {
  const auto fixed = static_cast<std::size_t>(attributes_.resources.shared_bytes);
  if (fixed + shared_bytes <= shared_bytes_without_opt_in || opted_in_) return;
  // To the device's limit, so that threads with different needs cannot lower each other's.
  api_.check(api_.cuFuncSetAttribute(handle_, FunctionAttribute::max_dynamic_shared_bytes,
                                     static_cast<int>(device_.max_shared_bytes - fixed)),
             name_);
  opted_in_ = true;
}

int CudaFunction::resident_blocks(int threads, std::size_t shared_bytes) const {
  const ContextScope scope(api_, context_);
  opt_in_to(shared_bytes);
  int blocks = 0;
  api_.check(
      api_.cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, handle_, threads, shared_bytes),
      name_);
  return blocks;
}

void CudaFunction::launch(const Launch& launch, void** arguments) const {
  const ContextScope scope(api_, context_);
  opt_in_to(launch.shared_bytes);
  if (launch.cooperative || launch.overlap_prior || launch.cluster.count() > 1) {
    return launch_with_attributes(launch, arguments);
  }
  const auto& [grid, block] = std::tie(launch.grid, launch.block);
  api_.check(api_.cuLaunchKernel(handle_, narrow(grid.x), narrow(grid.y), narrow(grid.z),
                                 narrow(block.x), narrow(block.y), narrow(block.z),
                                 static_cast<unsigned>(launch.shared_bytes), launch.stream.handle,
                                 arguments, nullptr),
             name_);
}

void CudaFunction::launch_with_attributes(const Launch& launch, void** arguments) const {
  using Id = LaunchAttribute::Id;
  const auto& [grid, block, cluster] = std::tie(launch.grid, launch.block, launch.cluster);
  std::array<LaunchAttribute, 3> attributes;
  unsigned count = 0;
  if (launch.cooperative) attributes[count++] = {Id::cooperative, {1}};
  if (launch.overlap_prior && device_.target.compute_capability() >= 90) {
    attributes[count++] = {Id::overlap_prior, {1}};
  }
  if (cluster.count() > 1) {
    attributes[count++] = {Id::cluster, {narrow(cluster.x), narrow(cluster.y), narrow(cluster.z)}};
  }
  if (cluster.count() > largest_portable_cluster) {
    api_.check(api_.cuFuncSetAttribute(handle_, FunctionAttribute::allow_large_clusters, 1), name_);
  }
  const LaunchConfig config{.grid = {narrow(grid.x), narrow(grid.y), narrow(grid.z)},
                            .block = {narrow(block.x), narrow(block.y), narrow(block.z)},
                            .shared_bytes = static_cast<unsigned>(launch.shared_bytes),
                            .stream = launch.stream.handle,
                            .attributes = attributes.data(),
                            .attribute_count = count};
  api_.check(api_.cuLaunchKernelEx(&config, handle_, arguments, nullptr), name_);
}

}  // namespace kiln::cuda
