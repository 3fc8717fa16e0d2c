#pragma once

#include <filesystem>
#include <vector>

namespace kiln {

/// How much kiln writes to standard error.
enum class LogLevel { off, warn, info };

/// Every setting that can come from the environment. No other code reads the environment.
struct Config {
  /// KILN_CACHE_DIR, else kiln's folder under XDG_CACHE_HOME or ~/.cache. Empty: no disk cache.
  std::filesystem::path cache_dir{};

  /// KILN_LOG
  LogLevel log = LogLevel::warn;

  /// KILN_NVRTC: the library file to use, and no other. Empty: search.
  std::filesystem::path nvrtc{};

  /// Folders with a `lib` inside that may hold CUDA: CUDA_HOME, CUDA_PATH, CONDA_PREFIX.
  std::vector<std::filesystem::path> cuda_prefixes{};

  /// Python installations and PYTHONPATH entries that may hold NVIDIA's wheels.
  std::vector<std::filesystem::path> python_prefixes{};
  std::vector<std::filesystem::path> python_path{};

  /// The last places to look for any vendor's library, fixed when kiln is built.
  std::vector<std::filesystem::path> fallback_prefixes{};

  static Config from_environment();
};

}  // namespace kiln
