#include "device/support.hpp"
#include "support/command.hpp"

namespace kiln::test {
namespace {

constexpr const char* every_header = "tests/device/kernels/every_header.cu";

void check_targets(std::initializer_list<const char*> targets) {
  for (const char* target : targets) {
    const Jit compiler = jit_for(target);
    const Compiled compiled = compiler.compile({.source = Template::from_file(every_header),
                                                .name = "everything",
                                                .options = {"-std=c++17"}},
                                               compiler.target());
    CAPTURE(target, compiled.binary->log);
    CHECK(compiled.binary->log.find("warning") == std::string::npos);
  }
}

void check_command(std::vector<std::string> words) {
  words.insert(words.end(), {"-std=c++17", "-Iruntime_headers", every_header});
  const Outcome outcome = run_command(words);
  if (outcome.status == 127) skip(words[0] + " is not installed");
  INFO(outcome.err);
  CHECK(outcome.status == 0);
}

/// Also compiles each public header by itself.
void check_host_compiler(const std::string& compiler) {
  const TemporaryFolder folder;
  std::vector<std::string> words = {compiler,   "-fsyntax-only", "-Wall",   "-Wextra", "-Wpedantic",
                                    "-Wshadow", "-Wconversion",  "-Werror", "-xc++"};
  for (const auto& entry : std::filesystem::directory_iterator("runtime_headers/kiln/device")) {
    const std::string name = entry.path().filename();
    if (entry.is_directory()) continue;
    words.push_back(folder.write(name + ".cpp", "#include <kiln/device/" + name + ">\n"));
  }
  check_command(words);
}

TEST_CASE("the runtime compiles without a warning for NVIDIA targets") {
  check_targets({"sm_75", "sm_80", "sm_90", "sm_120"});
}

TEST_CASE("the runtime compiles without a warning for AMD targets") {
  check_targets({"gfx90a", "gfx942", "gfx1100", "gfx1201"});
}

TEST_CASE("the kernels that these tests run also compile where there is no GPU to run them") {
  const Jit compiler = jit_for(GENERATE("compute_90", "gfx942"));
  for (const auto& [file, kernel] : {std::pair{"atomic.cu", "scatter<kiln::half>"},
                                     {"collective.cu", "cluster_rounds<0, 0>"},
                                     {"math.cu", "apply<kiln::bf16>"},
                                     {"small_float.cu", "compute<kiln::half>"},
                                     {"vec.cu", "every_width<kiln::fp8_e4m3>"}}) {
    CHECK_NOTHROW(
        compiler.compile({.source = kernel_file(file), .name = kernel}, compiler.target()));
  }
}

TEST_CASE("the runtime compiles without a warning under g++") { check_host_compiler("g++"); }

TEST_CASE("the runtime compiles without a warning under clang++") {
  check_host_compiler("clang++");
}

TEST_CASE("the runtime compiles without a warning under nvcc") {
  const TemporaryFolder folder;
  check_command({"nvcc", "-arch=sm_90", "-Werror=all-warnings", "-c", "-o", folder / "kernel.o"});
}

}  // namespace
}  // namespace kiln::test
