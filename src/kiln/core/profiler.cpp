#include "kiln/core/profiler.hpp"

#include <array>
#include <cstdint>
#include <utility>

#include "kiln/core/error.hpp"
#include "kiln/core/log.hpp"
#include "kiln/core/shared_library.hpp"

// NVTX has no library to call. A profiler names its own in the environment, and that fills tables
// of functions which each user of NVTX supplies. A test holds this against NVIDIA's nvtxTypes.h.

namespace kiln {
namespace {

namespace nvtx {

using Function = void (*)();

constexpr int core_module = 1;
constexpr int push_function = 9;
constexpr int pop_function = 11;

/// How many functions each module has, counting the unused first.
constexpr std::array<unsigned, 7> module_sizes = {0, 16, 9, 15, 7, 16, 7};

struct Module {
  std::array<Function, 16> functions{};
  std::array<Function*, 17> places{};  ///< of the functions, with null at each end
};
std::array<Module, module_sizes.size()> modules;

int get_module(unsigned index, Function*** places, unsigned* size) {
  if (index == 0 || index >= modules.size()) return 0;
  Module& module = modules[index];
  for (unsigned i = 1; i < module_sizes[index]; ++i) module.places[i] = &module.functions[i];
  if (places != nullptr) *places = module.places.data();
  if (size != nullptr) *size = module_sizes[index];
  return 1;
}

const void* get_export_table(std::uint32_t id) {
  static constexpr struct Callbacks {
    std::size_t size = sizeof(Callbacks);
    decltype(&get_module) get = get_module;
  } callbacks;
  static constexpr struct Version {
    std::size_t size = sizeof(Version);
    std::uint32_t version = 3;
    std::uint32_t reserved = 0;
    void (*set_profiler_version)(std::uint32_t) = [](std::uint32_t) {};
  } version;
  if (id == 1) return &callbacks;
  return id == 3 ? &version : nullptr;
}

bool attach(const Config& config) try {
  using Initialize = int (*)(decltype(&get_export_table));
  void* initialize = SharedLibrary::open(config.nvtx_profiler).symbol("InitializeInjectionNvtx2");
  const auto& core = modules[core_module].functions;
  return reinterpret_cast<Initialize>(initialize)(get_export_table) != 0 &&
         core[push_function] != nullptr && core[pop_function] != nullptr;
} catch (const UnavailableError& error) {
  write_log(config, LogLevel::warn, std::string("no NVTX ranges: ") + error.what());
  return false;
}

}  // namespace nvtx
}  // namespace

ProfilerRange::ProfilerRange(const Config& config, const std::function<std::string()>& name) {
  if (config.nvtx_profiler.empty()) return;
  static const bool attached = nvtx::attach(config);
  if (!attached) return;
  const auto& core = nvtx::modules[nvtx::core_module].functions;
  reinterpret_cast<int (*)(const char*)>(core[nvtx::push_function])(name().c_str());
  pop_ = reinterpret_cast<int (*)()>(core[nvtx::pop_function]);
}

ProfilerRange::~ProfilerRange() {
  if (pop_ != nullptr) pop_();
}

}  // namespace kiln
