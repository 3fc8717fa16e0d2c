#include "kiln/core/config.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

#include "kiln/core/fail.hpp"
#include "kiln/core/text.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;

/// An empty variable counts as unset.
std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<fs::path> path_list(std::string_view list) {
  std::vector<fs::path> paths;
  for (const std::string_view item : split(list, ':')) {
    if (!item.empty()) paths.emplace_back(item);
  }
  return paths;
}

std::vector<fs::path> paths_in(std::initializer_list<const char*> names) {
  std::vector<fs::path> paths;
  for (const char* name : names) {
    if (std::string value = variable(name); !value.empty()) paths.emplace_back(std::move(value));
  }
  return paths;
}

fs::path cache_dir() {
  if (const fs::path chosen = variable("KILN_CACHE_DIR"); !chosen.empty()) return chosen;
  // The XDG specification says to ignore a relative path.
  if (const fs::path xdg = variable("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "kiln";
  if (const fs::path home = variable("HOME"); home.is_absolute()) return home / ".cache/kiln";
  return {};
}

std::uint64_t cache_limit() {
  const std::string limit = variable("KILN_CACHE_LIMIT");
  return limit.empty() ? Config().cache_limit : parse_byte_count(limit, "KILN_CACHE_LIMIT");
}

OnMiss on_miss() {
  const std::string policy = variable("KILN_ON_MISS");
  if (policy.empty() || policy == "compile") return OnMiss::compile;
  if (policy == "warn") return OnMiss::warn;
  if (policy == "fail") return OnMiss::fail;
  fail("KILN_ON_MISS is '{}'; it must be compile, warn or fail", policy);
}

bool is_on(const char* name) {
  const std::string value = variable(name);
  if (value.empty() || value == "0" || value == "1") return value == "1";
  fail("{} is '{}'; it must be 0 or 1", name, value);
}

LogLevel log_level() {
  const std::string level = variable("KILN_LOG");
  if (level.empty() || level == "warn") return LogLevel::warn;
  if (level == "off" || level == "0") return LogLevel::off;
  if (level == "info" || level == "debug" || level == "1") return LogLevel::info;
  fail("KILN_LOG is '{}'; it must be off, warn or info", level);
}

/// Python installations: the active ones, those on PATH, and the user's own.
std::vector<fs::path> python_prefixes() {
  std::vector<fs::path> prefixes = paths_in({"VIRTUAL_ENV", "CONDA_PREFIX"});
  for (const fs::path& folder : path_list(variable("PATH"))) {
    if (folder.is_absolute()) prefixes.push_back((folder / "..").lexically_normal());
  }
  for (const fs::path& home : paths_in({"HOME"})) prefixes.push_back(home / ".local");
  return prefixes;
}

}  // namespace

std::uint64_t parse_byte_count(std::string_view text, std::string_view what) {
  double count = -1;
  const char* rest = std::from_chars(text.begin(), text.end(), count).ptr;
  std::string unit(trim({rest, text.end()}));
  std::ranges::transform(unit, unit.begin(), [](char c) { return is_upper(c) ? c + 32 : c; });
  if (const auto power = std::string_view("kmgt").find(unit.c_str()[0]); power < 4) {
    count = std::ldexp(count, 10 * static_cast<int>(power + 1));
    unit.erase(0, unit.substr(1).starts_with('i') ? 2 : 1);
  }
  if (count >= 0 && count < 0x1p63 && (unit.empty() || unit == "b")) {
    return static_cast<std::uint64_t>(count);
  }
  fail("{} is '{}'; it must be a number of bytes, such as 1000000, 500M or 4G", what, text);
}

Config Config::from_environment() {
  return {
      .cache_dir = kiln::cache_dir(),
      .cache_limit = kiln::cache_limit(),
      .cache_layers = path_list(variable("KILN_CACHE_LAYERS")),
      .bundles = path_list(variable("KILN_BUNDLES")),
      .record = variable("KILN_RECORD"),
      .on_miss = kiln::on_miss(),
      .log = log_level(),
      .nvrtc = variable("KILN_NVRTC"),
      .hiprtc = variable("KILN_HIPRTC"),
      .hiprtc_variables = fmt::format("{}\n{}\n{}", variable("HIPRTC_COMPILE_OPTIONS_APPEND"),
                                      variable("HIPRTC_LINK_OPTIONS_APPEND"),
                                      variable("AMD_COMGR_DRIVER_OPTIONS_APPEND")),
      .line_info = is_on("KILN_LINE_INFO"),
      .nvtx_profiler = variable("NVTX_INJECTION64_PATH"),
      .cxx = variable("KILN_CXX"),
      .sim_sanitize = is_on("KILN_SIM_SANITIZE"),
      .sim_debug = is_on("KILN_SIM_DEBUG"),
      .program_path = path_list(variable("PATH").empty() ? "/usr/bin:/bin" : variable("PATH")),
      .rocm_prefixes = paths_in({"ROCM_PATH", "HIP_PATH", "CONDA_PREFIX"}),
      .cuda_prefixes = paths_in({"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}),
      .python_prefixes = kiln::python_prefixes(),
      .python_path = path_list(variable("PYTHONPATH")),
      .fallback_prefixes = path_list(KILN_FALLBACK_PREFIXES),
  };
}

}  // namespace kiln
