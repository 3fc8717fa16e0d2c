#include "kiln/compiler/hiprtc/api.hpp"

#include <fmt/format.h>

#include <array>

#include "kiln/core/files.hpp"

namespace kiln::hiprtc {

namespace fs = std::filesystem;

LibrarySearch rocm_search(std::string_view what, std::string_view stem, const Config& config) {
  const std::array names = {fmt::format("{}.so.7", stem), fmt::format("{}.so.6", stem)};
  LibrarySearch search{.what = std::string(what),
                       .advice =
                           "Install ROCm 6 or newer, or `conda install hip-runtime-amd`, and set "
                           "ROCM_PATH if it is in none of these places."};
  const auto add_folder = [&](const fs::path& folder) {
    for (const std::string& name : names) search.candidates.push_back(folder / name);
    search.places.push_back(folder.empty() ? "the loader's path" : folder.string());
  };
  // Streams and memory belong to the copy that the program has loaded, such as PyTorch's.
  for (const std::string& name : {names[0], names[1], fmt::format("{}.so", stem)}) {
    if (SharedLibrary::if_loaded(name)) search.candidates.emplace_back(name);
  }
  if (!config.hiprtc.empty()) add_folder(absolute(config.hiprtc).parent_path());
  for (const fs::path& prefix : config.rocm_prefixes) add_folder(prefix / "lib");
  add_folder("");
  add_folder("/opt/rocm/lib");
  for (const fs::path& prefix : children_named("/opt", "rocm-")) add_folder(prefix / "lib");
  for (const fs::path& prefix : config.fallback_prefixes) add_folder(prefix / "lib");
  return search;
}

LibrarySearch library_search(const Config& config) {
  if (config.hiprtc.empty()) return rocm_search("hipRTC", "libhiprtc", config);
  return {.what = "hipRTC",
          .candidates = {absolute(config.hiprtc)},
          .places = {fmt::format("{} (KILN_HIPRTC)", config.hiprtc.string())},
          .advice = "Set KILN_HIPRTC to a libhiprtc.so file, or unset it to let kiln search."};
}

}  // namespace kiln::hiprtc
