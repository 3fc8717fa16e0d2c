// The host's time for a hit, from the request to the checked binary, as a cache or bundle grows.
// It needs NVRTC and no GPU.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <kiln/kiln.hpp>
#include <random>

#include "kiln/cache/bundle_format.hpp"
#include "kiln/cache/disk_cache.hpp"

namespace {

using namespace kiln;
using Clock = std::chrono::steady_clock;

constexpr int samples = 2000;

const Target target = Target::parse("sm_90");

Request request_for(int number) {
  static const Template axpy = Template::from_file("../examples/axpy.cu");
  return {.source = axpy, .name = "axpy", .values = {{"T", DType::bf16}, {"unroll", number + 1}}};
}

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

/// The median and the 99th percentile, over random entries.
std::string time_hits(const Config& config, int entries, Origin origin) {
  const Jit jit({.target = target.name(), .config = config});
  std::mt19937 random(1);
  std::vector<double> times;
  while (times.size() < samples) {
    const Request request = request_for(static_cast<int>(random() % entries));
    const auto start = Clock::now();
    if (jit.compile(request, target).origin != origin) throw Error("that was no hit");
    times.push_back(microseconds_since(start));
  }
  std::ranges::sort(times);
  return fmt::format("{:.0f} ({:.0f})", times[samples / 2], times[samples * 99 / 100]);
}

void run(const std::filesystem::path& folder) {
  Config on_disk = Config::from_environment();
  on_disk.cache_dir = folder / "cache";
  on_disk.memory_limit = 0;
  const Config bundled{.memory_limit = 0, .bundles = {folder / "bundle"}};

  // One real binary stands in for all, which would take an hour to compile.
  const Compiled real =
      Jit({.target = target.name(), .config = on_disk}).compile(request_for(0), target);
  const DiskCache cache(on_disk.cache_dir, on_disk.cache_limit);
  std::map<Digest, std::string> encoded;

  fmt::print("Microseconds, as median (99th percentile), for binaries of {} bytes\n",
             real.binary->image.size());
  constexpr std::string_view row = "{:>8} {:>12} {:>12} {:>12}\n";
  fmt::print(row, "entries", "disk hit", "bundle hit", "open bundle");
  for (const int entries : {1000, 10'000, 100'000}) {
    for (auto number = static_cast<int>(encoded.size()); number < entries; ++number) {
      const Source source = assemble(request_for(number));
      const Entry entry{{request_digest(source, target), real.compiler},
                        StoredBinary{RequestParts::of(source, target), *real.binary}};
      cache.store(entry);
      encoded[entry.key.request] = encode_entry(entry);
    }
    publish_file(bundled.bundles[0], encode_bundle(encoded), Readers::owner);
    const auto start = Clock::now();
    Bundle::open(bundled.bundles[0]);
    const auto opening = static_cast<int>(microseconds_since(start));
    fmt::print(row, entries, time_hits(on_disk, entries, Origin::disk),
               time_hits(bundled, entries, Origin::bundle), opening);
  }
}

}  // namespace

int main() {
  const auto folder =
      std::filesystem::temp_directory_path() / fmt::format("kiln-hits-{}", ::getpid());
  int status = 0;
  try {
    run(folder);
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    status = 1;
  }
  remove_all(folder);
  return status;
}
