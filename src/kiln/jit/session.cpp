#include "kiln/jit/session.hpp"

namespace kiln {

Session::Session(const JitOptions& options) : binaries_(options.config, options.bundles) {
  if (options.target != "native") named_ = Target::parse(options.target);
}

Driver& Session::open_driver() {
  const Config& config = binaries_.config();
  Driver& driver = named_ ? kiln::open_driver(*named_, config) : open_native_driver(config);
  driver_.store(&driver, std::memory_order_release);
  return driver;
}

}  // namespace kiln
