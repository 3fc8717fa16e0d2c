#include "support/command.hpp"
#include "support/testing.hpp"

namespace kiln::test {
namespace {

// The launch decides how long it runs, and `step` whether it compiles.
constexpr const char* slow_increment = R"(
  struct Tally { int* launches; };
  static_assert(${step} > 0, "a bad variant");
  __global__ void increment(int* x, const int* delay, Tally tally) {
    for (unsigned i = 0; i < *delay * blockDim.y * blockDim.y * blockDim.y; ++i) (void)*(volatile int*)x;
    if (threadIdx.y == 0) x[threadIdx.x] += 1;
    if (threadIdx.x == 0 && threadIdx.y == 0) *tally.launches += 1;
  })";

struct Tally {
  int* launches;
};

struct Tuning {
  Tuner tuner(const Config& with) const {
    return {Jit({.target = jit().target().name(), .config = with}), space};
  }

  TunedLaunch launch(std::int64_t size) const {
    const auto shape = [](const Choice& choice) {
      return Launch{.grid = 1, .block = {4, choice["rows"]}};
    };
    return {.sizes = {size},
            .shape = shape,
            .also_writes = {std::as_writable_bytes(std::span(launches.data(), 1))}};
  }

  Tuned tune(const Tuner& with, std::int64_t size) const {
    return with.tune(launch(size), x, std::span<const int>(delay.data(), 1),
                     Tally{launches.data()});
  }

  TemporaryFolder folder;
  Config config = config_with_cache(folder / "cache");
  TuningSpace space{.request = {.source = slow_increment, .name = "increment"},
                    .values = {{"step", {1}}},
                    .launch = {{"rows", {8, 1, 6}}}};
  Buffer<int> x{jit().device(), std::vector{10, 20, 30, 40}};
  Buffer<int> delay{jit().device(), std::vector{100}};
  Buffer<int> launches{jit().device(), 1};
};

TEST_CASE_METHOD(Tuning, "a search skips what fails, picks the fastest and leaves the data",
                 "[device]") {
  space.values["step"] = {-1, 1};
  space.launch["rows"].push_back(5000);
  const Tuner increment = tuner(config);
  const Tuned tuned = tune(increment, 1000);
  CHECK(to_string(tuned.choice) == "rows=1, step=1");
  REQUIRE(tuned.trials.size() == 8);
  for (const Trial& trial : tuned.trials) {
    if (trial.choice["step"] == -1) {
      check_contains(trial.failure, {"a bad variant"});
    } else if (trial.choice["rows"] == 5000) {
      check_contains(trial.failure, {"5000"});
    } else {
      CHECK(trial.seconds >= tuned.seconds);
    }
  }
  CHECK(x.read() == std::vector{10, 20, 30, 40});
  CHECK(launches.read() == std::vector{0});

  // The second size needs a search of its own, and still counts as one launch.
  for (const std::int64_t size : {1000, 5000}) {
    increment(launch(size), std::span(x.data(), 4), static_cast<const int*>(delay.data()),
              Tally{launches.data()});
  }
  CHECK(x.read() == std::vector{12, 22, 32, 42});
  CHECK(launches.read() == std::vector{2});
}

TEST_CASE_METHOD(Tuning, "a winner is kept for its size class and space, and goes into a bundle",
                 "[device]") {
  config.record = folder / "run.jsonl";
  const auto searches = [&](const Config& with, std::int64_t size) {
    const Tuned tuned = tune(tuner(with), size);
    CHECK(tuned.choice["rows"] == 1);
    return !tuned.trials.empty();
  };
  CHECK(searches(config, 1000));
  CHECK_FALSE(searches(config, 513));
  CHECK_FALSE(searches(config, 1024));
  CHECK(searches(config, 1025));

  const Config sealed{
      .bundles = {folder / "k.bundle"}, .on_miss = OnMiss::fail, .log = LogLevel::off};
  REQUIRE(run_kiln({"bundle", config.record, "-o", sealed.bundles[0]},
                   {{"KILN_CACHE_DIR", config.cache_dir}})
              .status == 0);
  CHECK_FALSE(searches(sealed, 1000));
  CHECK(searches(sealed, 9));  // among the bundled variants

  space.launch["rows"] = {1, 7};
  CHECK(searches(config, 1000));
  space.launch["rows"] = {3000, 4000};
  check_error([&] { tune(tuner(config), 1); }, {"no variant works", "rows=3000", "rows=4000"});
  space.values["step"] = {2};
  check_error<MissError>([&] { tune(tuner(sealed), 1000); }, {"step=2"});
}

TEST_CASE("a mistake in a tuning space is refused") {
  const Request request{.source = "// ${a}", .name = "k"};
  const auto refused = [](const TuningSpace& space, std::string_view message) {
    check_error([&] { Tuner(Jit({.target = "sim"}), space); }, {message});
  };
  refused({.request = request, .values = {{"a", {}}}}, "no values for 'a'");
  refused({.request = request, .values = {{"a", {1}}}, .launch = {{"a", {1}}}}, "'a' twice");
  refused({.request = request, .values = {{"b", {1}}}}, "no value for ${a}");
  const std::vector<std::int64_t> many(100);
  refused({.request = request, .launch = {{"x", many}, {"y", many}}}, "4096");

  const Choice choice({{"T", DType::f32}, {"n", -4}});
  CHECK(choice["n"] == -4);
  check_error([&] { choice["T"]; }, {"T=float is not an integer"});
  check_error([&] { choice["m"]; }, {"'m'", "n=(-4)"});
}

}  // namespace
}  // namespace kiln::test
