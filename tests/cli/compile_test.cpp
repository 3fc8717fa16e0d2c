#include <nlohmann/json.hpp>

#include "kiln/core/files.hpp"
#include "support/command.hpp"
#include "support/testing.hpp"

namespace kiln::test {
namespace {

struct Cli {
  Cli() { jit_for("sm_90"); }

  Outcome compile(std::vector<std::string> more,
                  const std::string& file = "examples/axpy.cu") const {
    more.insert(more.begin(), {"compile", file, "--kernel", "axpy", "--arch", "sm_90", "--set",
                               "T=kiln::bf16", "--set", "unroll=4"});
    return run_kiln(more, {{"KILN_CACHE_DIR", folder / "cache"}});
  }

  TemporaryFolder folder;
};

TEST_CASE_METHOD(Cli, "compile counts a compile, then a hit, and writes the same cubin") {
  const auto first = nlohmann::json::parse(compile({"--json", "-o", folder / "a"}).out);
  const auto second = nlohmann::json::parse(compile({"--json", "-o", folder / "b"}).out);
  CHECK((first["compiled"] == 1 && first["cached"] == 0 && first["failed"] == 0));
  CHECK((second["compiled"] == 0 && second["cached"] == 1 && second["failed"] == 0));
  CHECK(second["parameters"][3] == nlohmann::json{{"name", "n"}, {"type", "int64"}});
  CHECK(second["registers"] > 0);
  CHECK(read_file(folder / "a", max_text_bytes).starts_with("\177ELF"));
  CHECK(read_file(folder / "a", max_text_bytes) == read_file(folder / "b", max_text_bytes));
}

TEST_CASE_METHOD(Cli, "compile shows the assembled source and the PTX") {
  check_contains(compile({"--emit", "source"}).out, {"using T = kiln::bf16;", "unroll = 4;"});
  check_contains(compile({"--emit", "ptx"}).out, {".target sm_90", ".entry axpy("});
}

TEST_CASE_METHOD(Cli, "a template saved on Windows hits the entry of a clean one") {
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : read_text_file("examples/axpy.cu")) {
    saved += c == '\n' ? "\r\n" : std::string(1, c);
  }
  saved.resize(saved.size() - 2);
  check_contains(compile({}).out, {"compiled"});
  check_contains(compile({}, folder.write("axpy.cu", saved)).out, {"cached"});
}

TEST_CASE_METHOD(Cli,
                 "a failed compile exits with 1, reports in JSON and leaves the output alone") {
  const auto output = folder.write("out.cubin", "old");
  const auto file =
      folder.write("bad \"é\".cu", "// ${T} ${unroll}\n__global__ void axpy() { oops; }");
  const Outcome outcome = compile({"--json", "-o", output}, file);
  CHECK(outcome.status == 1);
  CHECK(nlohmann::json::parse(outcome.out)["failed"] == 1);
  check_contains(outcome.err, {"bad _é_.cu(2)", "oops"});
  CHECK(read_text_file(output) == "old");
}

TEST_CASE_METHOD(Cli, "compile does not overwrite its template") {
  const std::string text = read_text_file("examples/axpy.cu");
  const auto file = folder.write("axpy.cu", text);
  CHECK(compile({"-o", file}, file).status == 1);
  CHECK(read_text_file(file) == text);
}

TEST_CASE("wrong usage exits with 2, and a missing file with 1") {
  CHECK(run_kiln({}).status == 2);
  CHECK(run_kiln({"frobnicate"}).status == 2);
  CHECK(run_kiln({"compile", "a.cu"}).status == 2);
  CHECK(run_kiln({"compile", "a.cu", "--kernel", "k", "--set", "T"}).status == 2);
  CHECK(run_kiln({"--help"}).status == 0);
  const Outcome missing = run_kiln({"compile", "absent.cu", "--kernel", "k", "--arch", "sm_90"});
  CHECK(missing.status == 1);
  check_contains(missing.err, {"absent.cu", "No such file"});
}

TEST_CASE("doctor says where it looked and what to do") {
  const Outcome outcome = run_kiln({"doctor"}, {{"KILN_NVRTC", "/absent/libnvrtc.so"}});
  CHECK(outcome.status == 0);
  check_contains(outcome.out,
                 {"NVRTC: missing", "/absent/libnvrtc.so", "Set KILN_NVRTC", "Cache:"});
  CHECK(nlohmann::json::parse(run_kiln({"doctor", "--json"}).out).contains("NVRTC"));
}

}  // namespace
}  // namespace kiln::test
