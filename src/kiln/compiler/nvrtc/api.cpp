#include "kiln/compiler/nvrtc/api.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "kiln/core/files.hpp"

namespace kiln::nvrtc {
namespace {

namespace fs = std::filesystem;

constexpr std::array file_names = {"libnvrtc.so.13", "libnvrtc.so.12"};

void add_folder(LibrarySearch& search, const fs::path& folder) {
  for (const char* name : file_names) search.candidates.push_back(folder / name);
}

void add_prefix(LibrarySearch& search, const fs::path& prefix) {
  add_folder(search, prefix / "lib64");
  add_folder(search, prefix / "lib");
  search.places.push_back((prefix / "{lib64,lib}").string());
}

void add_wheels(LibrarySearch& search, const fs::path& packages) {
  std::error_code ignored;
  if (!is_directory(packages, ignored)) return;
  add_folder(search, packages / "nvidia/cu13/lib");
  add_folder(search, packages / "nvidia/cuda_nvrtc/lib");
  std::string place = (packages / "nvidia/{cu13,cuda_nvrtc}/lib").string();
  if (std::ranges::count(search.places, place) == 0) search.places.push_back(std::move(place));
}

}  // namespace

LibrarySearch library_search(const Config& config) {
  if (!config.nvrtc.empty()) {
    return {.what = "NVRTC",
            .candidates = {absolute(config.nvrtc)},
            .places = {fmt::format("{} (KILN_NVRTC)", config.nvrtc.string())},
            .advice = "Set KILN_NVRTC to a libnvrtc.so file, or unset it to let kiln search."};
  }

  LibrarySearch search{
      .what = "NVRTC",
      .advice =
          "Install it with `pip install nvidia-cuda-nvrtc` (`nvidia-cuda-nvrtc-cu12` for a CUDA 12 "
          "driver), `conda install cuda-nvrtc` or the CUDA toolkit, or set KILN_NVRTC to the "
          "file."};
  // One that the program has loaded already, such as PyTorch's, is known to suit the driver.
  for (const char* name : file_names) {
    if (SharedLibrary::if_loaded(name)) search.candidates.emplace_back(name);
  }
  for (const fs::path& prefix : config.cuda_prefixes) add_prefix(search, prefix);

  add_folder(search, "");
  search.places.emplace_back("the loader's path");

  for (const fs::path& packages : config.python_path) add_wheels(search, packages);
  for (const fs::path& prefix : config.python_prefixes) {
    for (const fs::path& python : children_named(prefix / "lib", "python3")) {
      add_wheels(search, python / "site-packages");
      add_wheels(search, python / "dist-packages");
    }
  }
  add_prefix(search, "/usr/local/cuda");
  for (const fs::path& prefix : config.fallback_prefixes) add_prefix(search, prefix);
  return search;
}

}  // namespace kiln::nvrtc
