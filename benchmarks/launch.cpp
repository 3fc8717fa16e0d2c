// The host's time for a launch, a generator call and a hit on disk, on an NVIDIA GPU.
#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <kiln/kiln.hpp>

namespace {

constexpr const char* add_source = R"(
  extern "C" __global__ void add(const float* a, const float* b, float* y, int n) {
    if (threadIdx.x < n) y[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x] * ${factor};
  })";

kiln::Request add_request(int factor) {
  return {.source = add_source, .name = "add", .values = {{"factor", factor}}};
}

double microseconds_for(const auto& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// The median time of one call of each action. They take turns, in bursts that fit the launch
/// queue.
std::vector<double> time_in_turns(const kiln::Device& device, const auto&... actions) {
  constexpr int burst = 200;
  std::array<std::vector<double>, sizeof...(actions)> times;
  for (int round = 0; round < 301; ++round) {
    auto next = times.begin();
    const auto time = [&](const auto& action) {
      next++->push_back(microseconds_for([&] {
                          for (int call = 0; call < burst; ++call) action();
                        }) /
                        burst);
      device.synchronize();
    };
    (time(actions), ...);
  }
  std::vector<double> medians;
  std::ranges::transform(times, std::back_inserter(medians), median);
  return medians;
}

template <class... Arguments>
auto driver_function(const char* name) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}

void require_success(int status) {
  if (status != 0) throw kiln::Error(fmt::format("a raw driver call failed with {}", status));
}

void time_launches(const kiln::Jit& jit) {
  int n = 256;
  const kiln::Buffer<float> a(jit.device(), n), b(jit.device(), n), y(jit.device(), n);
  const kiln::Kernel kernel = jit.kernel(add_request(1));
  const kiln::Elementwise generator(jit,
                                    {.inputs = {"a", "b"}, .outputs = {"y"}, .body = "y = a + b;"});

  void* context = nullptr;
  void* module = nullptr;
  void* function = nullptr;
  require_success(driver_function<void**, int>("cuDevicePrimaryCtxRetain")(&context, 0));
  require_success(driver_function<void*>("cuCtxSetCurrent")(context));
  require_success(driver_function<void**, const void*>("cuModuleLoadData")(
      &module, kernel.compiled().binary->image.data()));
  require_success(
      driver_function<void**, void*, const char*>("cuModuleGetFunction")(&function, module, "add"));
  const auto launch = driver_function<void*, unsigned, unsigned, unsigned, unsigned, unsigned,
                                      unsigned, unsigned, void*, void**, void**>("cuLaunchKernel");
  const auto address = [](const auto& buffer) {
    return reinterpret_cast<std::uintptr_t>(buffer.data());
  };
  std::array pointers = {address(a), address(b), address(y)};
  std::array<void*, 4> arguments = {pointers.data(), &pointers[1], &pointers[2], &n};

  const std::vector<kiln::TensorView> inputs = {a, b};
  const std::vector<kiln::TensorView> outputs = {y};
  const auto times = time_in_turns(
      jit.device(),
      [&] {
        require_success(
            launch(function, 1, 1, 1, 256, 1, 1, 0, nullptr, arguments.data(), nullptr));
      },
      [&] { kernel({.grid = 1, .block = 256}, a, b, y, n); }, [&] { generator(inputs, outputs); });
  fmt::print("cuLaunchKernel        {:.2f} us\n", times[0]);
  fmt::print("a held kernel         {:.2f} us, {:.3f} times that\n", times[1], times[1] / times[0]);
  fmt::print("a generator call      {:.2f} us, {:.2f} us more\n", times[2], times[2] - times[0]);
}

/// From a request that this Jit has not seen to its launch, for code that the driver has not
/// loaded.
void time_disk_hits(const kiln::JitOptions& options) {
  const kiln::Jit writer(options), reader(options);
  const kiln::Buffer<float> x(reader.device(), 256);
  std::vector<double> for_templates, for_generators;
  for (int factor = 2; factor < 23; ++factor) {
    const kiln::ElementwiseSpec spec{
        .inputs = {"x"}, .outputs = {"y"}, .body = fmt::format("y = silu(x) * {};", factor)};
    writer.compile(add_request(factor), writer.target());
    kiln::Elementwise(writer, spec).precompile({x}, {x});
    for_templates.push_back(microseconds_for(
        [&] { reader.kernel(add_request(factor))({.grid = 1, .block = 256}, x, x, x, 256); }));
    for_generators.push_back(microseconds_for([&] { kiln::Elementwise(reader, spec)({x}, {x}); }));
  }
  if (reader.counters().compiles != 0) throw kiln::Error("the kernels were not found on disk");
  fmt::print("disk hit to launch    {:.0f} us for a template, {:.0f} us for a generator\n",
             median(for_templates), median(for_generators));
}

}  // namespace

int main() try {
  kiln::JitOptions options;
  options.config.cache_dir =
      std::filesystem::temp_directory_path() / fmt::format("kiln-launch-{}", getpid());
  const kiln::Jit jit(options);
  fmt::print("{}\n", jit.device().info().name);
  time_launches(jit);
  time_disk_hits(options);
  std::filesystem::remove_all(options.config.cache_dir);
} catch (const kiln::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
