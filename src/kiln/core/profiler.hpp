#pragma once

#include <functional>
#include <string>

#include "kiln/core/config.hpp"

namespace kiln {

/// An NVTX range on this thread, for a scope. Without a profiler, `name` is not even called.
class ProfilerRange {
 public:
  ProfilerRange(const Config& config, const std::function<std::string()>& name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();

 private:
  int (*pop_)() = nullptr;
};

}  // namespace kiln
