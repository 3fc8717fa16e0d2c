#include <nlohmann/json.hpp>
#include <random>

#include "kiln/cache/bundle_format.hpp"
#include "kiln/cache/inventory.hpp"
#include "kiln/cache/recorder.hpp"
#include "kiln/core/files.hpp"
#include "kiln/core/text.hpp"
#include "kiln/workflow/jobs.hpp"
#include "support/testing.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

struct Recordings {
  static Source source_with(const std::string& text) {
    return assemble({.source = text, .name = "k"});
  }

  void record(const Source& source) const { Recorder(file).add(source, Target::parse("sim")); }

  std::vector<Job> plan(const fs::path& from) {
    workload = read_workload(std::vector{from});
    return plan_jobs(workload, {}, [] { return Target::parse("sm_90"); });
  }

  TemporaryFolder folder;
  fs::path file = folder / "run.jsonl";
  Workload workload;
};

TEST_CASE_METHOD(Recordings, "a recording rebuilds a source after its files are gone") {
  folder.write("project/up.h", "#include <kiln/device/vec.h>\n// caf\xE9, in Latin-1");
  folder.write("project/src/util.h", "#include \"other/util.h\"");
  folder.write("project/src/other/util.h", "#include <toolkit.h>");
  const auto path = folder.write("project/src/k \"é\".cu", R"(
    #include "util.h"
    #include <cstdint>
    #define UP "../up.h"
    #include UP
    ${T} x = ${code};)");
  const Source source = assemble({.source = Template::from_file(path),
                                  .name = "k",
                                  .values = {{"T", DType::bf16}, {"code", "\"${not_a_hole}\""}},
                                  .options = {"-DX"},
                                  .variables = {"x"}});
  record(source);
  fs::remove_all(folder / "project");

  const std::vector<Job> jobs = plan(file);
  REQUIRE(jobs.size() == 1);
  CHECK(jobs[0].target->name() == "sim");
  CHECK(digest_of(jobs[0].source()) == digest_of(source));
  CHECK(jobs[0].source().values == source.values);
  CHECK_FALSE(contains(read_text_file(file), "project"));
}

TEST_CASE_METHOD(Recordings, "any bytes of a source come back exactly") {
  std::mt19937 random(5);
  std::vector<Digest> recorded;
  for (int i = 0; i < 50; ++i) {
    Source source = source_with("");
    while (source.text.size() < 60) {
      source.text += static_cast<char>(1 + random() % (i % 2 == 0 ? 127 : 255));
    }
    record(source);
    recorded.push_back(digest_of(source));
  }
  std::vector<Digest> read;
  for (const Job& job : plan(file)) read.push_back(digest_of(job.source()));
  CHECK((read == recorded));
}

TEST_CASE_METHOD(Recordings,
                 "a line that its writer did not finish is passed over, and written again") {
  record(source_with("// one"));
  record(source_with("// two"));
  fs::resize_file(file, file_size(file) - 9);
  CHECK(plan(file).size() == 1);

  record(source_with("// three"));
  record(source_with("// two"));
  fs::resize_file(file, file_size(file) - 1);  // only the newline
  record(source_with("// two"));
  record(source_with("// four"));
  const std::vector<Job> jobs = plan(file);
  CHECK(jobs.size() == 4);
  CHECK(workload.items.size() == 4);
  CHECK(workload.mistakes.empty());
}

TEST_CASE_METHOD(Recordings, "a bad or newer line fails alone, by its number") {
  record(source_with("// one"));
  folder.write("run.jsonl", read_text_file(file) + "oops\n{\"kiln_recording\":2}\n");
  const std::vector<Job> jobs = plan(file);
  REQUIRE(jobs.size() == 3);
  check_contains(jobs[0].label + jobs[0].mistake, {"run.jsonl:2", "not JSON"});
  check_contains(jobs[1].label + jobs[1].mistake, {"run.jsonl:3", "version 1"});
  CHECK(jobs[2].source().text.ends_with("// one\n"));
}

TEST_CASE_METHOD(Recordings, "a recording whose keys were sorted still reads") {
  record(source_with("// sorted"));
  const std::string sorted = nlohmann::json::parse(read_text_file(file)).dump();
  REQUIRE(sorted.starts_with(R"({"id")"));
  const std::vector<Job> jobs = plan(folder.write("sorted.jsonl", sorted));
  REQUIRE(jobs.size() == 1);
  CHECK(digest_of(jobs[0].source()) == digest_of(source_with("// sorted")));
}

TEST_CASE_METHOD(Recordings, "a file that is not a recording is left alone") {
  folder.write("run.jsonl", R"({"kernels": []})");
  check_error([&] { record(source_with("")); }, {"run.jsonl", "not a recording"});
  CHECK(read_text_file(file) == R"({"kernels": []})");
}

// These files stand for what users have stored. They must never be written again.
TEST_CASE_METHOD(Recordings, "a manifest, recording and bundle of version 1 open, and agree") {
  const fs::path stored = "tests/workflow/version1";
  const Bundle bundle = Bundle::open(stored / "kernels.bundle");
  std::vector<std::string> held;
  for_each_holding(bundle, [&](const Holding& holding) {
    INFO(holding.damage);
    REQUIRE(holding.entry);
    const auto* tuning = std::get_if<TuningResult>(&holding.entry->content);
    held.push_back(tuning != nullptr ? tuning->choice : "binary");
  });
  std::ranges::sort(held);
  CHECK(held == std::vector<std::string>{"binary", "block=64, unroll=4"});

  const Target sm_90 = Target::parse("sm_90");
  for (const char* name : {"manifest.json", "recording.jsonl"}) {
    const std::vector<Job> jobs = plan(stored / name);
    REQUIRE(jobs.size() == 1);
    CHECK(bundle.reader().find(request_digest(jobs[0].source(), sm_90)));
  }
  CHECK(bundle.reader().find(workload.tuning_results.at(0).key.request));

  const Jit sealed({.target = "sm_90", .config = {.on_miss = OnMiss::fail}, .bundles = {bundle}});
  const Kernel scale = sealed.kernel({.source = Template::from_file(stored / "scale.cu"),
                                      .name = "scale",
                                      .values = {{"T", DType::f32}}});
  CHECK(scale.compiled().binary->image.starts_with("\177ELF"));
  CHECK(scale.symbol().parameters.at(0).name == "x");
  CHECK(to_string(scale.symbol().parameters.at(0).type) == "pointer");
}

}  // namespace
}  // namespace kiln::test
