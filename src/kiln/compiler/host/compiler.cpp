#include "kiln/compiler/host/compiler.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "kiln/compiler/elf.hpp"
#include "kiln/compiler/host/options.hpp"
#include "kiln/compiler/host/shared_memory.hpp"
#include "kiln/compiler/host/tools.hpp"
#include "kiln/compiler/probe.hpp"
#include "kiln/core/fail.hpp"
#include "kiln/core/text.hpp"
#include "kiln/source/embedded.hpp"
#include "kiln/source/holes.hpp"

namespace kiln::host {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prelude_folder = "kiln/device/arch/sim/";

std::vector<EmbeddedFile> prelude_files() {
  std::vector<EmbeddedFile> files;
  for (const EmbeddedFile& file : embedded_headers()) {
    if (file.name.starts_with(prelude_folder)) files.push_back(file);
  }
  return files;
}

std::string kernel_symbol(std::size_t i) { return fmt::format("kiln_sim_kernel_{}", i); }
std::string variable_symbol(std::size_t i) { return fmt::format("kiln_sim_variable_{}", i); }

/// Gives each kernel and variable a symbol of a known name and type.
std::string exports_of(const Source& source) {
  std::string text;
  for (std::size_t i = 0; i < source.kernels.size(); ++i) {
    text += line_directive(1, "kernel name");
    text += fmt::format("KILN_SIM_KERNEL({}, {}, {})\n", kernel_symbol(i), i, source.kernels[i]);
  }
  for (std::size_t i = 0; i < source.variables.size(); ++i) {
    text += line_directive(1, "variable name");
    text += fmt::format("KILN_SIM_VARIABLE({}, {})\n", variable_symbol(i), source.variables[i]);
  }
  return text;
}

void write_sources(const WorkFolder& folder, const Source& source) {
  const auto write_header = [&](const fs::path& name, std::string_view text) {
    // Only a macro in an #include gives a name that would lead out of the folder.
    const fs::path normal = name.lexically_normal();
    if (normal.is_relative() && *normal.begin() != "..") folder.write("include" / normal, text);
  };
  write_header("math.h", "");  // for the device runtime; the prelude declares its functions
  for (const auto& header : source.headers) {
    write_header(header->name, with_shared_alignments_respelled(header->text));
  }
  for (const EmbeddedFile& file : prelude_files()) write_header(file.name, file.text);
  folder.write("kernel.cpp",
               fmt::format("#include <{}prelude.h>\n{}{}", prelude_folder,
                           with_shared_alignments_respelled(source.text), exports_of(source)));
}

void add_symbols(Binary& binary, const Source& source) {
  const ElfFile library(binary.image);
  for (std::size_t i = 0; i < source.kernels.size(); ++i) {
    const auto& probe = library.symbol(fmt::format("_ZN4kiln3sim5probeILi{}E", i));
    binary.kernels.push_back({.name = source.kernels[i],
                              .lowered = kernel_symbol(i),
                              .parameters = read_parameters(source, i, probe.name)});
  }
  for (std::size_t i = 0; i < source.variables.size(); ++i) {
    binary.variables.push_back({.name = source.variables[i], .lowered = variable_symbol(i)});
  }
}

class HostCompiler final : public Compiler {
 public:
  HostCompiler(Tool tool, const Config& config) : tool_(std::move(tool)) {
    const WorkFolder folder;
    const auto [ran, version] = tool_.run({"--version"}, folder);
    if (!ran) fail<UnavailableError>("{} does not run: {}", tool_.path().string(), version);
    name_ = split(version, '\n').front();
    setup_ = {.clang = contains(version, "clang"),
              .sanitize = config.sim_sanitize,
              .debug = config.sim_debug};

    DigestBuilder build;
    build.add(name_).add(tool_.run({"-dumpmachine"}, folder).output).add(probe_identity());
    for (const EmbeddedFile& file : prelude_files()) build.add(file.text);
    build_ = build.finish();
  }

  std::string description() const override {
    return fmt::format("{} ({})", name_, tool_.path().string());
  }

  Digest identity(const Source& source, const Target& target) const override {
    DigestBuilder identity;
    for (const auto& option : options_for(source, target, setup_)) identity.add(option);
    return identity.add(build_).finish();
  }

  Binary compile(const Source& source, const Target& target) const override {
    Binary binary{.image = "", .target = target.name(), .compiler = name_};
    const WorkFolder folder;
    const auto run = [&](const std::vector<std::string>& options) {
      const auto [succeeded, output] = tool_.run(options, folder);
      binary.log += trim(output);
      if (!succeeded) throw rejection(binary, source, options);
    };

    write_sources(folder, with_probes(source));
    std::vector<std::string> options = options_for(source, target, setup_);
    options.insert(options.end(), {"-fdebug-prefix-map=" + canonical(folder.path()).string() + "=.",
                                   "-Iinclude", "-c", "kernel.cpp"});
    run(options);
    folder.write("kernel.o", with_shared_memory_laid_out(folder.read("kernel.o")));
    run({"-shared", "-nostdlib", "-Wl,-z,defs,-Bsymbolic", "kernel.o", "-lm", "-lc", "-lgcc",
         "-okernel.so"});

    binary.image = folder.read("kernel.so");
    binary.image_digest = Digest::of(binary.image);
    add_symbols(binary, source);
    return binary;
  }

 private:
  Tool tool_;
  std::string name_;
  Setup setup_;
  Digest build_;
};

}  // namespace

const Compiler& open_compiler(const Config& config) {
  using Key = std::tuple<fs::path, bool, bool>;
  static std::mutex mutex;
  static auto& opened = *new std::map<Key, HostCompiler>;  // outlives callers' globals
  const Tool tool(
      config.cxx.empty() ? std::vector<fs::path>{"g++", "clang++"} : std::vector{config.cxx},
      config, "The simulator needs g++ or clang++ on PATH, or named by KILN_CXX.");
  const std::scoped_lock lock(mutex);
  return opened.try_emplace({tool.path(), config.sim_sanitize, config.sim_debug}, tool, config)
      .first->second;
}

}  // namespace kiln::host
