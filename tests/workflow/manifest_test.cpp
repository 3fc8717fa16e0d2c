#include <nlohmann/json.hpp>
#include <set>

#include "kiln/core/files.hpp"
#include "kiln/workflow/jobs.hpp"
#include "kiln/workflow/matrix.hpp"
#include "support/testing.hpp"

namespace kiln::test {
namespace {

struct Manifests {
  Manifests() { folder.write("in/k.cu", "// ${a} ${b}"); }

  std::vector<Job> plan(const std::string& text, const std::vector<Target>& targets = {}) {
    workload = read_workload(std::vector{folder.write("in/m.json", text)});
    return plan_jobs(workload, targets, [] { return Target::parse("sm_90"); });
  }

  std::vector<Job> plan_entry(const std::string& fields) {
    return plan(R"({"kernels": [{"file": "k.cu", "kernel": "k", )" + fields + "}]}");
  }

  TemporaryFolder folder;
  Workload workload;
};

TEST_CASE_METHOD(Manifests, "a manifest entry has the key of the same request in C++") {
  folder.write("in/one/a.h", "// a");
  folder.write("in/two/b.h", "// b");
  const auto file = folder.write("in/all.cu", R"(
    #include <a.h>
    #include <b.h>
    #include "c.h"
    ${code} ${type} ${int} ${big} ${bool} ${double} ${float} ${list})");
  const std::vector<Job> jobs = plan(R"({"version": 1, "kernels": [{
    "file": "all.cu", "kernel": "k<${int}>", "kernels": ["other"], "variables": ["v"],
    "values": {"code": "x +\ny", "type": {"dtype": "i64"}, "int": -3, "big": 18446744073709551615,
               "bool": true, "double": 1e-20, "float": {"f32": 0.1}, "list": [1, "int", [2.0]]},
    "options": ["-DA=1", "-Itwo"], "include_dirs": ["one"], "headers": {"c.h": "// c"}},
    {"source": "// inline", "kernel": "k"}]})");
  const Request request{.source = Template::from_file(file),
                        .name = "k<${int}>",
                        .values = {{"code", "x +\ny"},
                                   {"type", DType::i64},
                                   {"int", -3},
                                   {"big", ~0ULL},
                                   {"bool", true},
                                   {"double", 1e-20},
                                   {"float", 0.1f},
                                   {"list", Value::list({1, DType::i32, 2.0})}},
                        .options = {"-DA=1"},
                        .include_dirs = {folder / "in/one", folder / "in/two"},
                        .headers = {{"c.h", "// c"}},
                        .kernels = {"other"},
                        .variables = {"v"}};
  REQUIRE(jobs.size() == 2);
  CHECK(jobs[0].source().text == assemble(request).text);
  CHECK(digest_of(jobs[0].source()) == digest_of(assemble(request)));
  CHECK(digest_of(jobs[1].source()) == digest_of(assemble({.source = "// inline", .name = "k"})));
}

TEST_CASE_METHOD(Manifests, "a matrix gives each combination once for each target") {
  const std::vector<Job> jobs = plan(
      "\xEF\xBB\xBF// saved on Windows\r\n"
      R"({"kernels": [
    {"file": "k.cu", "kernel": "k", "matrix": {"a": [1, 2], "b": ["x", "y", "x"]}},
    {"file": "./k.cu", "kernel": "k", "values": {"a": "2", "b": "y"}}]})",
      {Target::parse("sm_90"), Target::parse("gfx942")});
  std::vector<std::string> found;
  found.reserve(jobs.size());
  for (const Job& job : jobs) found.push_back(job.source().values + ' ' + job.target->name());
  CHECK(found == std::vector<std::string>{"a=1, b=x sm_90", "a=1, b=x gfx942", "a=1, b=y sm_90",
                                          "a=1, b=y gfx942", "a=2, b=x sm_90", "a=2, b=x gfx942",
                                          "a=2, b=y sm_90", "a=2, b=y gfx942"});
  check_contains(jobs.back().label, {"m.json: kernels[0] with a=2, b=y for gfx942"});
}

TEST_CASE_METHOD(Manifests, "shards counted from 0 or from 1 take each job exactly once") {
  const std::vector<Job> jobs = plan_entry(R"("matrix": {"a": [1, 2, 3], "b": [1, 2, 3, 4]})");
  const std::size_t count = GENERATE(1, 5, 13);
  const std::size_t first = GENERATE(0, 1);
  std::multiset<std::string> taken;
  for (std::size_t index = first; index < first + count; ++index) {
    for (const Job& job : take_shard(jobs, {index, count})) taken.insert(job.label);
  }
  CHECK(taken.size() == 12);
  for (const Job& job : jobs) CHECK(taken.count(job.label) == 1);
}

TEST_CASE_METHOD(Manifests,
                 "a mistake in an entry names the file, entry and field, and spares the rest") {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {R"(7)", "expected an object, found number"},
      {R"({"kernel": "k"})", R"("file" is missing)"},
      {R"({"file": "k.cu"})", R"("kernel" is missing)"},
      {R"({"file": "absent.cu", "kernel": "k"})", "file: cannot read"},
      {R"({"file": "k.cu\u0000x", "kernel": "k"})", "file: the string holds a NUL"},
      {R"({"file": "k.cu", "kernel": 1})", "kernel: expected a string"},
      {R"({"file": "k.cu", "kernel": "k", "value": {}})", "value: unknown field"},
      {R"({"file": "k.cu", "kernel": "k", "values": {"a": 1}})", "no value for ${b}"},
      {R"({"file": "k.cu", "kernel": "k", "values": {"a": [1, null]}})", "values.a[1]: expected"},
      {R"({"file": "k.cu", "kernel": "k", "values": {"a": {"dtype": "f7"}}})",
       "values.a.dtype: unknown"},
      {R"({"file": "k.cu", "kernel": "k", "values": {"a": {"f32": 1e99}}})",
       "values.a.f32: expected"},
      {R"({"file": "k.cu", "kernel": "k", "matrix": {"a": 1}})", "matrix.a: expected a list"},
      {R"({"file": "k.cu", "kernel": "k", "matrix": {"a": []}})", "matrix.a: the list is empty"},
      {R"({"file": "k.cu", "kernel": "k", "values": {"a": 1}, "matrix": {"a": [1]}})",
       "matrix.a: the name"},
      {R"({"file": "k.cu", "kernel": "k", "options": ["-arch=sm_80"]})", "options: the option"},
      {R"({"generator": "sort", "outputs": []})", "generator: 'sort' is not one of"},
      {R"({"generator": "scan", "spec": {"axes": [0]}})", "spec.axes: unknown field"},
      {R"({"generator": "sum", "inputs": [{"dtype": "f7", "shape": []}]})",
       "inputs[0].dtype: unknown"},
      {R"({"generator": "sum", "inputs": [{"dtype": "f32", "shape": [-1]}]})", "inputs[0].shape: "},
      {R"({"generator": "sum", "inputs": [{"dtype": "f32", "shape": [2]}]})",
       R"("outputs" is missing)"},
      {R"({"generator": "x", "matrix": {"n": [1]}})", R"(matrix.n: the entry has no "${n}")"}};
  for (const auto& [entry, message] : mistakes) {
    std::vector<Job> jobs = plan(R"({"kernels": [{"source": "", "kernel": "k"}, )" + entry + "]}");
    REQUIRE(jobs.size() == 2);
    if (!jobs[0].source) std::swap(jobs[0], jobs[1]);
    CHECK(jobs[0].source().kernels == std::vector<std::string>{"k"});
    check_contains(jobs[1].label + ": " + jobs[1].mistake, {"m.json: kernels[1]", message});
  }
}

TEST_CASE_METHOD(Manifests, "a manifest that is malformed, newer or past a limit is refused") {
  std::string axes = R"("n": [0])";
  for (int axis = 0; axis < 64; ++axis) axes += ", \"a" + std::to_string(axis) + "\": [0, 1]";
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"", "unexpected end of input"},
      {"{\n\"kernels\": [,]}", "line 2"},
      {"[]", "expected an object"},
      {"{}", R"("kernels" is missing)"},
      {R"({"kernels": {}})", "kernels: expected a list"},
      {R"({"kernels": [], "kernels": []})", R"("kernels" twice)"},
      {R"({"kernels": [99999999999999999999]})", "does not fit in 64 bits"},
      {R"({"version": 2, "new": 1})", "version: this kiln reads manifests of version 1"},
      {std::string(100'000, '['), "limit of 64 levels"},
      {R"({"kernels": [{}, {"matrix": {)" + axes + "}}]}", "kernels[1]: matrix: this makes 1.8"}};
  for (const auto& mistake : mistakes) {
    check_error([&] { plan(mistake.first); }, {"m.json", mistake.second});
  }
}

TEST_CASE("a matrix fills the strings of a generator entry") {
  const auto entry = R"({"spec": {"body": "y = ${f}(x) + ${f}(z);"}, "shape": "${shape}",
                         "matrix": {"f": ["exp", "log"], "shape": [[8], [2, 3]]}})"_json;
  CHECK(substitute(Field(entry), Matrix(Field(entry))[3]) ==
        R"({"spec": {"body": "y = log(x) + log(z);"}, "shape": [2, 3]})"_json);
  const auto unknown = R"({"dtype": "${T}"})"_json;
  check_error([&] { substitute(Field(unknown), {}); }, {"no list for ${T}"});
}

}  // namespace
}  // namespace kiln::test
