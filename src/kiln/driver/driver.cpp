#include "kiln/driver/driver.hpp"

#include "kiln/core/fail.hpp"
#include "kiln/driver/cuda/driver.hpp"
#include "kiln/driver/hip/driver.hpp"
#include "kiln/driver/sim/driver.hpp"

namespace kiln {

Driver& open_driver(const Target& target, const Config& config) {
  switch (target.backend()) {
    case Backend::cuda: return cuda::open_driver();
    case Backend::hip: return hip::open_driver(config);
    case Backend::sim: break;
  }
  return sim::open_driver(target, config);
}

Driver& open_native_driver(const Config& config) {
  try {
    return cuda::open_driver();
  } catch (const UnavailableError& nvidia) {
    try {
      return hip::open_driver(config);
    } catch (const UnavailableError& amd) {
      fail<UnavailableError>(
          "there is no GPU to run on. Name a target to compile for, or `sim` to run on the "
          "simulator.\n{}\n{}",
          nvidia.what(), amd.what());
    }
  }
}

}  // namespace kiln
