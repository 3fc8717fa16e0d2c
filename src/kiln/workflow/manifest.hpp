#pragma once

#include <filesystem>
#include <string_view>

#include "kiln/workflow/workload.hpp"

namespace kiln {

constexpr int max_manifest_kernels = 100'000;

/// Adds the entries of a manifest, whose paths are relative to `file`. A mistake inside an entry
/// fails that item alone. Any other, and matrices past the limit, throw InputError.
void read_manifest(std::string_view text, const std::filesystem::path& file, Workload& workload);

}  // namespace kiln
