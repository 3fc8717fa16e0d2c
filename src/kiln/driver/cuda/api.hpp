#pragma once

#include <cstddef>
#include <string_view>

#include "kiln/core/shared_library.hpp"

// The part of cuda.h that kiln uses. A test holds each constant, layout and function against it.

namespace kiln::cuda {

enum class Result : int { success = 0, no_device = 100, invalid_context = 201 };

using ContextHandle = struct OpaqueContext*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using EventHandle = struct OpaqueEvent*;
using PoolHandle = struct OpaquePool*;
using StreamHandle = void*;
using Address = void*;  // CUdeviceptr is an integer of the same size, passed in the same way

enum class DeviceAttribute : int {
  max_block_x = 2,  // then y and z
  max_grid_x = 5,   // likewise
  multiprocessors = 16,
  major = 75,
  minor = 76,
  max_shared_opt_in = 97,
};

enum class FunctionAttribute : int {
  max_threads = 0,
  shared_bytes = 1,
  local_bytes = 3,
  registers = 4,
  max_dynamic_shared_bytes = 8,
  allow_large_clusters = 14,
};

enum class CaptureMode : int { relaxed = 2 };
enum class PoolAttribute : int { release_threshold = 4 };
constexpr unsigned host_memory_portable_and_mapped = 3;

struct LaunchAttribute {
  enum class Id : int { cooperative = 2, cluster = 4, overlap_prior = 6 };
  Id id;
  alignas(8) unsigned value[16];
};

struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  StreamHandle stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct PoolProperties {
  int allocation_type = 1;  // pinned
  int handle_types = 0;
  int location_type = 1;  // a device
  int device = 0;
  void* reserved[9] = {};
};

// clang-format off
#define KILN_CUDA_FUNCTIONS(X)                                                                     \
  X(cuInit,                    Result(unsigned flags))                                             \
  X(cuDriverGetVersion,        Result(int*))                                                       \
  X(cuGetErrorName,            Result(Result, const char**))                                       \
  X(cuGetErrorString,          Result(Result, const char**))                                       \
  X(cuDeviceGetCount,          Result(int*))                                                       \
  X(cuDeviceGetName,           Result(char*, int size, int device))                                \
  X(cuDeviceGetAttribute,      Result(int*, DeviceAttribute, int device))                          \
  X(cuDeviceTotalMem_v2,       Result(std::size_t*, int device))                                   \
  X(cuDevicePrimaryCtxRetain,  Result(ContextHandle*, int device))                                 \
  X(cuCtxGetCurrent,           Result(ContextHandle*))                                             \
  X(cuCtxPushCurrent_v2,       Result(ContextHandle))                                              \
  X(cuCtxPopCurrent_v2,        Result(ContextHandle*))                                             \
  X(cuCtxGetDevice,            Result(int*))                                                       \
  X(cuCtxGetId,                Result(ContextHandle, unsigned long long*))                         \
  X(cuStreamGetCtx,            Result(StreamHandle, ContextHandle*))                               \
  X(cuStreamSynchronize,       Result(StreamHandle))                                               \
  X(cuThreadExchangeStreamCaptureMode, Result(CaptureMode*))                                       \
  X(cuModuleLoadData,          Result(ModuleHandle*, const void* image))                           \
  X(cuModuleGetFunction,       Result(FunctionHandle*, ModuleHandle, const char*))                 \
  X(cuModuleGetGlobal_v2,      Result(Address*, std::size_t*, ModuleHandle, const char*))          \
  X(cuFuncGetAttribute,        Result(int*, FunctionAttribute, FunctionHandle))                    \
  X(cuFuncSetAttribute,        Result(FunctionHandle, FunctionAttribute, int))                     \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, Result(int*, FunctionHandle, int, std::size_t))   \
  X(cuLaunchKernel,            Result(FunctionHandle, unsigned, unsigned, unsigned, unsigned,      \
                                      unsigned, unsigned, unsigned shared_bytes, StreamHandle,     \
                                      void** arguments, void** extra))                             \
  X(cuLaunchKernelEx,          Result(const LaunchConfig*, FunctionHandle, void**, void**))        \
  X(cuMemAlloc_v2,             Result(Address*, std::size_t))                                      \
  X(cuMemFree_v2,              Result(Address))                                                    \
  X(cuMemHostAlloc,            Result(void**, std::size_t, unsigned flags))                        \
  X(cuMemPoolCreate,           Result(PoolHandle*, const PoolProperties*))                         \
  X(cuMemPoolSetAttribute,     Result(PoolHandle, PoolAttribute, void*))                           \
  X(cuMemAllocFromPoolAsync,   Result(Address*, std::size_t, PoolHandle, StreamHandle))            \
  X(cuMemFreeAsync,            Result(Address, StreamHandle))                                      \
  X(cuMemcpyAsync,             Result(Address to, const void* from, std::size_t, StreamHandle))    \
  X(cuMemsetD8Async,           Result(Address, unsigned char, std::size_t, StreamHandle))          \
  X(cuEventCreate,             Result(EventHandle*, unsigned flags))                               \
  X(cuEventDestroy_v2,         Result(EventHandle))                                                \
  X(cuEventRecord,             Result(EventHandle, StreamHandle))                                  \
  X(cuEventSynchronize,        Result(EventHandle))                                                \
  X(cuEventElapsedTime,        Result(float* milliseconds, EventHandle start, EventHandle end))
// clang-format on

struct Api {
  SharedLibrary library;
  KILN_CUDA_FUNCTIONS(KILN_DECLARE_LIBRARY_FUNCTION)

  void check(CallResult<Result> result, std::string_view kernel = {}) const {
    if (result.code != Result::success) [[unlikely]] {
      throw_error(result, kernel);
    }
  }
  [[noreturn]] void throw_error(CallResult<Result> result, std::string_view kernel) const;

  /// 1000 * major + 10 * minor
  int version() const;
};

/// Makes a context current for a scope, unless it is already.
class ContextScope {
 public:
  ContextScope(const Api& api, ContextHandle context) : api_(api) {
    ContextHandle current = nullptr;
    api.check(api.cuCtxGetCurrent(&current));
    pushed_ = current != context;
    if (pushed_) api.check(api.cuCtxPushCurrent_v2(context));
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    ContextHandle popped = nullptr;
    if (pushed_) (void)api_.cuCtxPopCurrent_v2(&popped);
  }

 private:
  const Api& api_;
  bool pushed_;
};

/// Lets this thread load or allocate while some stream is being captured. By default such a call
/// fails, and ruins the capture.
class CaptureExemption {
 public:
  explicit CaptureExemption(const Api& api) : api_(api) {
    api.check(api.cuThreadExchangeStreamCaptureMode(&mode_));
  }
  CaptureExemption(const CaptureExemption&) = delete;
  CaptureExemption& operator=(const CaptureExemption&) = delete;
  ~CaptureExemption() { (void)api_.cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  const Api& api_;
  CaptureMode mode_ = CaptureMode::relaxed;
};

}  // namespace kiln::cuda
