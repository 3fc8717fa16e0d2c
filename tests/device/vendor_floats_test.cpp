#include <kiln/device/pair.h>

#include "device/support.hpp"

namespace kiln::test {
namespace {

Request with_vendor_headers() {
#ifdef KILN_CUDA_INCLUDE_DIR
  return {.source = kernel_file("vendor_floats.cu"),
          .options = {"-I" KILN_CUDA_INCLUDE_DIR},
          .kernels = {"compare", "exchange"}};
#else
  skip("the CUDA toolkit's headers are not installed");
#endif
}

TEST_CASE("the small floats compile beside NVIDIA's") {
  const Jit compiler = jit_for("sm_90");
  const Compiled compiled = compiler.compile(with_vendor_headers(), compiler.target());
  CHECK(compiled.binary->kernels.size() == 2);
}

TEST_CASE("all 2^32 floats convert as NVIDIA's headers convert them", "[gpu]") {
  if (jit().target().backend() != Backend::cuda) skip("this needs an NVIDIA GPU");
  const Module module = jit().module(with_vendor_headers());
  const auto counts = zeros<u64>(5);
  module.kernel("compare")({.grid = 65536, .block = 256}, counts);
  CHECK(counts.read() == std::vector<u64>{u64{1} << 32, 0, 0, 0, 0});

  const auto halves = upload<half>({2.5, 0});
  const auto brains = upload<bf16>({-8, 0});
  module.kernel("exchange")({}, halves, brains);
  CHECK(halves.read()[1] == 3.5);
  CHECK(brains.read()[1] == -7);
}

}  // namespace
}  // namespace kiln::test
