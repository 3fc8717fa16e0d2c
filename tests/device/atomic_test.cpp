#include <kiln/device/fp8.h>
#include <kiln/device/pair.h>

#include "device/kernels/atomic_forms.h"
#include "device/support.hpp"

namespace kiln::test {
namespace {

constexpr Form adds[] = {Form::plain, Form::packed, Form::combined, Form::combined_packed,
                         Form::combined_unmasked};

template <class T>
Kernel atomic_kernel(const std::string& name) {
  using enum DType;
  auto kernels = instances({"add_vectors", "take_tickets"}, {u8, i32, f16, bf16, f32, f64});
  for (auto& kernel :
       instances({"scatter"}, {boolean, i8, u16, i32, u32, i64, fp8_e4m3, f16, bf16, f32, f64})) {
    kernels.push_back(std::move(kernel));
  }
  return module_of("atomic.cu", kernels).kernel(instance<T>(name));
}

/// Updates of an array that starts `offset` elements into its buffer.
struct Scatter {
  Form form;
  int size;
  int offset = 0;
  int block = 0;  ///< by default, one block for all
  std::vector<int> indices{};
  std::vector<float> values{};
};

template <class T, class Stored = T>
std::vector<Stored> run(const Scatter& scatter, const std::vector<Stored>& before) {
  static const Kernel kernel = atomic_kernel<T>("scatter");
  const auto buffer = upload(before);
  const std::size_t block = scatter.block > 0 ? scatter.block : scatter.indices.size();
  kernel({.grid = scatter.indices.size() / block, .block = block}, static_cast<int>(scatter.form),
         static_cast<void*>(buffer.data() + scatter.offset), scatter.size, upload(scatter.indices),
         upload(scatter.values));
  return buffer.read();
}

/// Small whole values, so that every order of adding is exact. No target's sum passes `capacity`.
Scatter random_scatter(Form form, int block, int size, int capacity) {
  auto random = seeded(static_cast<u64>(block) + size);
  Scatter scatter{.form = form, .size = size, .offset = block % 2, .block = block};
  std::vector<int> room(size, capacity);
  for (int i = 0; i < 2 * block; ++i) {
    const int index = static_cast<int>(random() % size);
    const int value = std::min(static_cast<int>(random() % 3), room[index]);
    room[index] -= value;
    scatter.indices.push_back(random() % 4 == 0 && i >= block ? -1 : index);
    scatter.values.push_back(static_cast<float>(value));
  }
  return scatter;
}

template <class T>
void check_scatter(const Scatter& scatter) {
  CAPTURE(scatter.form, scatter.block, scatter.size);
  std::vector<double> expected(scatter.size + 4, 1);
  for (std::size_t i = 0; i < scatter.indices.size(); ++i) {
    if (scatter.indices[i] < 0) continue;
    double& target = expected[scatter.offset + scatter.indices[i]];
    const double value = scatter.values[i];
    const double extreme =
        scatter.form == Form::max ? std::max(target, value) : std::min(target, value);
    target = scatter.form < Form::max ? target + value : extreme;
  }
  const auto got = run<T>(scatter, std::vector<T>(expected.size(), 1));
  REQUIRE(std::vector<double>(got.begin(), got.end()) == expected);
}

TEMPLATE_TEST_CASE("every form of atomic update loses nothing", "[device]", i8, u16, i32, u32, i64,
                   fp8_e4m3, half, bf16, float, double) {
  const int capacity = (1 << std::min(limits<TestType>::digits, 12)) - 2;
  for (const int block : {1, 33, 64, 255, 1024}) {
    for (const int size : {1, 2, 7, 300}) {
      for (const Form form : adds) {
        check_scatter<TestType>(random_scatter(form, block, size, capacity));
      }
      for (const Form form : {Form::max, Form::min}) {
        Scatter scatter = random_scatter(form, block, size, capacity);
        for (float& value : scatter.values) {
          value = limits<TestType>::is_signed ? 5 * value - 5 : value;
        }
        check_scatter<TestType>(scatter);
      }
    }
  }
}

TEST_CASE("combined adds work for 1 to 1024 threads", "[device]") {
  for (const int block : block_sizes()) {
    check_scatter<half>(random_scatter(Form::combined_packed, block, 9, 2000));
  }
}

TEST_CASE("adding to a bool is or", "[device]") {
  for (const Form form : adds) {
    const Scatter scatter{.form = form, .size = 3, .indices = {0, 0, 1, 2}, .values = {2, 1, 0, 0}};
    const auto got = run<bool, u8>(scatter, {0, 0, 1, 0});
    CHECK(got == std::vector<u8>{1, 0, 1, 0});
  }
}

TEST_CASE("the value is converted before it is added", "[device]") {
  for (const Form form : adds) {
    const Scatter scatter{.form = form, .size = 1, .indices = {0, 0}, .values = {1.75, 1.75}};
    const auto got = run<i32>(scatter, {0});
    CHECK(got[0] == 2);
  }
}

TEMPLATE_TEST_CASE("a half atomic changes no other byte", "[device]", half, bf16) {
  using T = TestType;
  const T foreign = T::from_bits(0xFFA5);  // a NaN, whose payload any add would replace
  for (const Form form : adds) {
    for (int shape = 0; shape < 8; ++shape) {
      const int size = 1 + shape / 2, offset = 2 + shape % 2;
      // Strided outputs take the forms without a size, and their gaps may hold anything.
      const bool dense = form == Form::packed || form == Form::combined_packed;
      for (int index = 0; index < size; ++index) {
        CAPTURE(form, size, offset, index);
        std::vector<T> expected(8, foreign);
        if (dense) std::fill_n(expected.begin() + offset, size, limits<T>::negative_zero());
        expected[offset + index] = 1;
        const auto got = run<T>({form, size, offset, 1, {index}, {2}}, expected);
        expected[offset + index] = 3;
        CHECK(std::ranges::equal(got, expected, {}, &T::bits, &T::bits));
      }
    }
  }
}

TEMPLATE_TEST_CASE("a NaN ends a compare-and-swap loop, and stays", "[device]", fp8_e4m3, half,
                   bf16, float, double) {
  const TestType nan = limits<TestType>::nan();
  for (const Form form : {Form::plain, Form::packed, Form::combined, Form::max, Form::min}) {
    Scatter scatter{.form = form, .size = 4};
    for (int i = 0; i < 99; ++i) {
      scatter.indices.push_back(i % 3);
      scatter.values.push_back(i == 50 ? NAN : static_cast<float>(i % 5 - 2));
    }
    const auto got = run<TestType>(scatter, {nan, -nan, 0, 4});
    CAPTURE(form);
    CHECK((isnan(got[0]) && isnan(got[1]) && isnan(got[2]) && got[3] == 4));
  }
}

TEST_CASE("a warp's bf16 values are summed in float", "[device]") {
  const Scatter scatter{.form = Form::combined,
                        .size = 2,
                        .indices = std::vector(32, 0),
                        .values = std::vector(32, 1.0F)};
  const auto got = run<bf16>(scatter, {256, 0});
  CHECK(got[0] == 288);  // one by one, 256 + 1 is 256
}

TEMPLATE_TEST_CASE("vector atomics add each element, in global and shared memory", "[device]", u8,
                   i32, half, bf16, float, double) {
  const auto global = zeros<TestType>(32);
  const auto from_shared = zeros<TestType>(32);
  atomic_kernel<TestType>("add_vectors")({.block = 99}, global, from_shared);
  std::vector<TestType> expected(32);
  for (int i = 0; i < 32; ++i) expected[i] = static_cast<TestType>(i % 3 * 99);
  CHECK(std::ranges::equal(global.read(), expected));
  CHECK(std::ranges::equal(from_shared.read(), expected));

  const auto tickets = zeros<TestType>(200);
  atomic_kernel<TestType>("take_tickets")({.block = 200}, zeros<TestType>(4), tickets);
  auto taken = tickets.read();
  std::ranges::sort(taken);
  CHECK(first_failure(200, [&](int i) { return static_cast<int>(taken[i]) == i; }) == -1);
}

}  // namespace
}  // namespace kiln::test
