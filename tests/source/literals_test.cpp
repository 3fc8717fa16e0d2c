#include <bit>
#include <clocale>
#include <cstdlib>
#include <limits>
#include <locale>
#include <random>

#include "support/command.hpp"
#include "support/testing.hpp"

namespace kiln::test {
namespace {

/// Awkward values, then seeded random bit patterns.
template <class T>
std::vector<T> awkward_values(std::vector<T> values) {
  using Limits = std::numeric_limits<T>;
  values.insert(values.end(), {T(0), Limits::lowest(), Limits::min(), Limits::max()});
  if constexpr (std::is_floating_point_v<T>) {
    values.insert(values.end(), {T(1e-20), T(-0.0), T(0.1), T(1e10), Limits::denorm_min(),
                                 Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
  }
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  while (values.size() < 200) {
    values.push_back(std::bit_cast<T>(static_cast<unsigned_t<sizeof(T)>>(random())));
  }
  return values;
}

template <class T>
void check_same_bits(const Buffer<T>& buffer, const std::vector<T>& expected) {
  const std::vector<T> actual = buffer.read();
  for (std::size_t i = 0; i < expected.size(); ++i) {
    CAPTURE(Value(expected[i]).text());
    using Bits = unsigned_t<sizeof(T)>;
    CHECK(std::bit_cast<Bits>(actual[i]) == std::bit_cast<Bits>(expected[i]));
  }
}

struct Literals {
  std::vector<float> floats = awkward_values<float>({std::bit_cast<float>(0xffc0'0123)});
  std::vector<double> doubles = awkward_values<double>({});
  std::vector<i64> integers = awkward_values<i64>({-1, -(1LL << 31), 1LL << 31, 1'234'567});
  std::vector<u64> naturals = awkward_values<u64>({1ULL << 63});

  Request request() const {
    return {.source = R"(
              template <class T, class... Values>
              void store(T* out, Values... values) { ((*out++ = values), ...); }

              __global__ void k(float* f, double* d, long long* i, unsigned long long* u) {
                static_assert(${lowest} < -3e38f);
                store(f, ${f});
                store(d, ${d});
                store(i, ${i});
                store(u, ${u});
              })",
            .name = "k",
            .values = {{"f", floats},
                       {"d", doubles},
                       {"i", integers},
                       {"u", naturals},
                       {"lowest", -std::numeric_limits<float>::infinity()}}};
  }
};

TEST_CASE_METHOD(Literals, "a number has the same bits in the kernel", "[device]") {
  const Buffer<float> f(jit().device(), floats.size());
  const Buffer<double> d(jit().device(), doubles.size());
  const Buffer<i64> i(jit().device(), integers.size());
  const Buffer<u64> u(jit().device(), naturals.size());
  jit().kernel(request())({}, f, d, i, u);
  check_same_bits(f, floats);
  check_same_bits(d, doubles);
  check_same_bits(i, integers);
  check_same_bits(u, naturals);
}

TEST_CASE_METHOD(Literals, "a locale with decimal commas changes no source or binary", "[nvrtc]") {
  const Target target = jit_for("compute_90").target();
  const auto compile = [&] {
    return Jit({.config = config_with_cache("")}).compile(request(), target).binary;
  };
  const Digest source = digest_of(assemble(request()));
  const auto binary = compile();
  CHECK(binary->log.empty());
  check_contains(binary->image, {"-9223372036854775808"});

  const TemporaryFolder folder;
  output_of_tool({"localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"});
  ::setenv("LOCPATH", folder.path().c_str(), 1);
  const std::locale previous = std::locale::global(std::locale("de_DE"));
  CHECK(std::to_string(0.5) == "0,500000");

  CHECK(digest_of(assemble(request())) == source);
  CHECK(compile()->image_digest == binary->image_digest);
  CHECK(parse_byte_count("1.5K", "size") == 1536);
  CHECK(std::locale().name() == "de_DE");
  CHECK(std::string(std::setlocale(LC_ALL, nullptr)) == "de_DE");
  std::locale::global(previous);
}

}  // namespace
}  // namespace kiln::test
