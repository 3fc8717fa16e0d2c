#pragma once

#include <cstddef>
#include <string>

#include "kiln/core/target.hpp"
#include "kiln/driver/launch.hpp"

namespace kiln {

struct DeviceInfo {
  int index;
  std::string name;
  Target target;
  int multiprocessors;
  std::size_t memory_bytes;
  std::size_t max_shared_bytes;  ///< for one block, static and dynamic together, after opting in
  Dim3 max_grid;
  Dim3 max_block;
};

}  // namespace kiln
