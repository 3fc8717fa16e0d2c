#include "kiln/compiler/nvrtc/compiler.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "kiln/compiler/nvrtc/api.hpp"
#include "kiln/compiler/nvrtc/log.hpp"
#include "kiln/compiler/nvrtc/options.hpp"
#include "kiln/compiler/probe.hpp"
#include "kiln/core/fail.hpp"

namespace kiln::nvrtc {
namespace {

/// One nvrtcProgram.
class Compilation {
 public:
  Compilation(const Api& api, const Source& source) : api_(api), kernel_(source.kernels.front()) {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const auto& header : source.headers) {
      names.push_back(header->name.c_str());
      texts.push_back(header->text.c_str());
    }
    // The first `#line` names the source, so no odd file name reaches NVRTC.
    check(api_.nvrtcCreateProgram(&program_, source.text.c_str(), "kiln.cu",
                                  static_cast<int>(names.size()), texts.data(), names.data()));
  }
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  ~Compilation() { (void)api_.nvrtcDestroyProgram(&program_); }

  void ask_for(const std::string& expression) {
    check(api_.nvrtcAddNameExpression(program_, expression.c_str()));
  }

  /// False if the source or an option is wrong.
  bool run(const std::vector<std::string>& options) {
    std::vector<const char*> pointers;
    pointers.reserve(options.size());
    for (const std::string& option : options) pointers.push_back(option.c_str());
    const auto result =
        api_.nvrtcCompileProgram(program_, static_cast<int>(pointers.size()), pointers.data());
    if (result.code == Result::compilation || result.code == Result::invalid_option) return false;
    check(result);
    return true;
  }

  std::string lowered(const std::string& expression) const {
    const char* name = nullptr;
    check(api_.nvrtcGetLoweredName(program_, expression.c_str(), &name));
    return name;
  }

  std::string log() const { return text(api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog); }
  std::string ptx() const { return text(api_.nvrtcGetPTXSize, api_.nvrtcGetPTX); }
  std::string cubin() const { return bytes(api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN); }

 private:
  std::string bytes(const auto& get_size, const auto& get) const {
    std::size_t size = 0;
    check(get_size(program_, &size));
    std::string result(size, '\0');
    if (size > 0) check(get(program_, result.data()));
    return result;
  }

  std::string text(const auto& get_size, const auto& get) const {
    std::string result = bytes(get_size, get);
    if (result.ends_with('\0')) result.pop_back();
    return result;
  }

  void check(CallResult<Result> result) const { api_.check(result, kernel_); }

  const Api& api_;
  std::string kernel_;
  Program program_ = nullptr;
};

Abilities ask_abilities(const Api& api) {
  int major = 0;
  int minor = 0;
  api.check(api.nvrtcVersion(&major, &minor));
  if (major < 12) {
    fail<UnavailableError>("{} is NVRTC {}.{}; kiln needs 12.0 or newer",
                           api.library.path().string(), major, minor);
  }
  int count = 0;
  api.check(api.nvrtcGetNumSupportedArchs(&count));
  std::vector<int> architectures(static_cast<std::size_t>(count));
  api.check(api.nvrtcGetSupportedArchs(architectures.data()));
  std::ranges::sort(architectures);
  return {.version = 1000 * major + 10 * minor, .architectures = architectures};
}

/// NVRTC opens this by its bare name, which fails off the loader's path unless it is loaded
/// already.
SharedLibrary open_builtins(const SharedLibrary& nvrtc, int version) {
  const bool alternative = nvrtc.path().filename().native().starts_with("libnvrtc.alt");
  const std::string name = fmt::format("libnvrtc-builtins{}.so.{}.{}", alternative ? ".alt" : "",
                                       version / 1000, version % 1000 / 10);
  std::error_code ignored;
  const auto folder = nvrtc.path().parent_path();
  return LibrarySearch{
      .what = name,
      .candidates = {folder / name, canonical(nvrtc.path(), ignored).parent_path() / name, name},
      .places = {folder.string(), "the loader's path"},
      .advice = "It is part of NVRTC, and belongs beside it."}
      .open();
}

class Nvrtc final : public Compiler {
 public:
  explicit Nvrtc(const SharedLibrary& library)
      : api_{library},
        abilities_(ask_abilities(api_)),
        build_(DigestBuilder()
                   .add(library.build_id())
                   .add(open_builtins(library, abilities_.version).build_id())
                   .add(probe_identity())
                   .finish()) {}

  std::string description() const override {
    return fmt::format("{} ({})", abilities_.name(), api_.library.path().string());
  }

  Digest identity(const Source& source, const Target& target) const override {
    DigestBuilder identity;
    for (const auto& option :
         options_for(source, supported_target(target, abilities_), abilities_)) {
      identity.add(option);
    }
    return identity.add(build_).finish();
  }

  Binary compile(const Source& source, const Target& wanted) const override {
    const Target target = supported_target(wanted, abilities_);
    const std::vector<std::string> options = options_for(source, target, abilities_);

    Compilation compilation(api_, with_probes(source));
    for (std::size_t i = 0; i < source.kernels.size(); ++i) {
      compilation.ask_for(source.kernels[i]);
      compilation.ask_for(probe_expression(i));
    }
    for (const std::string& variable : source.variables) compilation.ask_for('&' + variable);

    const bool compiled = compilation.run(options);
    const std::string log = compilation.log();
    Binary binary{.image = !compiled         ? ""
                           : target.is_ptx() ? compilation.ptx()
                                             : compilation.cubin(),
                  .target = target.name(),
                  .compiler = abilities_.name(),
                  .toolkit_version = abilities_.version,
                  .log = diagnostics_in(log)};
    if (binary.image.empty()) {
      throw CompileError(fmt::format("{} could not compile '{}' in {} for {}", binary.compiler,
                                     source.kernels.front(), source.name, target.name()),
                         compiled ? "an option left no code to load" : binary.log, options);
    }
    binary.image_digest = Digest::of(binary.image);

    for (std::size_t i = 0; i < source.kernels.size(); ++i) {
      const std::string lowered = compilation.lowered(source.kernels[i]);
      binary.kernels.push_back(
          {.name = source.kernels[i],
           .lowered = lowered,
           .parameters = read_parameters(source, i, compilation.lowered(probe_expression(i))),
           .resources = resources_in(log, lowered)});
    }
    for (const std::string& variable : source.variables) {
      binary.variables.push_back(
          {.name = variable, .lowered = compilation.lowered('&' + variable)});
    }
    return binary;
  }

 private:
  Api api_;
  Abilities abilities_;
  Digest build_;
};

}  // namespace

const Compiler& open_compiler(const Config& config) {
  static std::mutex mutex;
  static auto& opened = *new std::map<std::filesystem::path, Nvrtc>;  // outlives callers' globals
  const SharedLibrary library = library_search(config).open();
  const std::scoped_lock lock(mutex);
  return opened.try_emplace(library.path(), library).first->second;
}

}  // namespace kiln::nvrtc
