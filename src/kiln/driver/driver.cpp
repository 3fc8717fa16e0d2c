#include "kiln/driver/driver.hpp"

#include "kiln/core/error.hpp"
#include "kiln/driver/cuda/driver.hpp"
#include "kiln/driver/sim/driver.hpp"

namespace kiln {

Driver& open_driver(const Target& target, const Config& config) {
  if (target.backend() == Backend::sim) return sim::open_driver(target, config);
  if (target.backend() == Backend::cuda) return cuda::open_driver();
  throw UnavailableError("this build of kiln runs kernels only on NVIDIA GPUs");
}

Driver& open_native_driver(const Config& /*config*/) { return cuda::open_driver(); }

}  // namespace kiln
