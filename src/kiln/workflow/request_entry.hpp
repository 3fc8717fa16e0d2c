#pragma once

#include <filesystem>

#include "kiln/core/field.hpp"
#include "kiln/source/request.hpp"

namespace kiln {

/// A manifest's entry for a template, all but its matrix. Paths are relative to `folder`.
Request read_request(const Field& entry, const std::filesystem::path& folder);

Value read_value(const Field& field);

}  // namespace kiln
