// The kinds of name that a formula can use. Each says what it keeps in registers for a chunk
// (`Raw`), how to load that, what the formula then sees (`open`), and what to store afterwards.
#pragma once

#include <kiln/device/ops/layout.h>
#include <kiln/device/vec.h>

namespace kiln::ops {

/// Reads the whole words among small elements as words, and no byte beside the elements.
template <int Width, access Hint, class T>
KILN_DEVICE vec<T, Width> load_misaligned(const T* first) {
  constexpr int in_word = 4 / sizeof(T);
  constexpr int words = Width / in_word;
  const int skew = reinterpret_cast<u64>(first) / sizeof(T) % in_word;
  vec<T, in_word> ends;  // the last elements, then the first
  KILN_UNROLL
  for (int j = 0; j < in_word; ++j) {
    ends[j] = load<1, Hint>(first + j - skew + (j < skew ? Width : 0))[0];
  }
  vec<u32, words> result;
  u32 low = bit_cast<u32>(ends);
  KILN_UNROLL
  for (int i = 1; i <= words; ++i) {
    const u32 high =
        bit_cast<u32>(i < words ? load<in_word, Hint>(first + i * in_word - skew) : ends);
    result[i - 1] = u32((u64{high} << 32 | low) >> (skew * 8 * sizeof(T)));
    low = high;
  }
  return bit_cast<vec<T, Width>>(result);
}

/// The defaults: nothing to load or store.
struct Operand {
  template <int Width>
  struct Raw {};

  template <Select, kiln::access, class R, class A>
  static KILN_DEVICE void load(R&, const At<A>&) {}

  template <Select, class Values, class A>
  static KILN_DEVICE void store(const Values&, const At<A>&) {}
};

/// One value for a whole chunk.
template <class T>
struct Uniform {
  T value;
  KILN_DEVICE T operator[](int) const { return value; }
};

template <class T, class Where>
struct Tensor : Operand {
  using Element = T;
  using Place = Where;

  template <class A>
  static KILN_DEVICE T* address(const At<A>& at, int j = 0) {
    return static_cast<T*>(at.arguments.data[Where::slot]) + Where::offset(at, j);
  }
};

template <class T, class Where>
struct Input : Tensor<T, Where> {
  using Tensor<T, Where>::address;
  static constexpr bool is_output = false;

  template <int Width>
  using Raw = vec<T, Width>;

  template <Select select, kiln::access hint, int Width, class A>
  static KILN_DEVICE void load(vec<T, Width>& raw, const At<A>& at) {
    if constexpr (!Where::template is<select> || Where::access >= Access::staged) {
      return;
    } else if constexpr (Where::access == Access::packed) {
      raw = kiln::load<Width, hint>(address(at));
    } else if constexpr (Where::access == Access::consecutive && sizeof(T) < 4 && sizeof raw >= 8) {
      raw = load_misaligned<Width, hint>(address(at));
    } else if constexpr (Where::access == Access::two_elements) {
      const T first = kiln::load<1, hint>(address(at))[0];
      const T last = kiln::load<1, hint>(address(at, Width - 1))[0];
      const auto left = at.arguments.along.left_in_axis(at.along);
      KILN_UNROLL
      for (int j = 0; j < Width; ++j) raw[j] = j < left ? first : last;
    } else {
      KILN_UNROLL
      for (int j = 0; j < Width; ++j) raw[j] = kiln::load<1, hint>(address(at, j))[0];
    }
  }

  template <int Width, class A>
  static KILN_DEVICE vec<compute_t<T>, Width> open(const vec<T, Width>& raw, const At<A>&) {
    return cast<compute_t<T>>(raw);
  }
};

/// The formula assigns to a `Value`, which is rounded to T once, when it is stored.
template <class T, class Value, class Where>
struct Output : Tensor<T, Where> {
  using Tensor<T, Where>::address;
  static constexpr bool is_output = true;

  template <int Width, class A>
  static KILN_DEVICE vec<Value, Width> open(Operand::Raw<Width>, const At<A>&) {
    return {};
  }

  template <Select select, int Width, class A>
  static KILN_DEVICE void store(const vec<Value, Width>& values, const At<A>& at) {
    if constexpr (!Where::template is<select>) {
      return;
    } else if constexpr (Where::access == Access::packed) {
      kiln::store(address(at), values);
    } else {
      KILN_UNROLL
      for (int j = 0; j < Width; ++j) *address(at, j) = cast<T>(values[j]);
    }
  }
};

/// An index of the element: the offset into a tensor that does not exist.
template <class Where>
struct Coordinate : Operand {
  template <int Width, class A>
  static KILN_DEVICE vec<i64, Width> open(Raw<Width>, const At<A>& at) {
    vec<i64, Width> values;
    KILN_UNROLL
    for (int j = 0; j < Width; ++j) values[j] = Where::offset(at, j);
    return values;
  }
};

template <class T, int Word>
struct ScalarOperand : Operand {
  template <int Width, class A>
  static KILN_DEVICE Uniform<T> open(Raw<Width>, const At<A>& at) {
    return {bit_cast<T>(unsigned_t<sizeof(T)>(at.arguments.values[Word]))};
  }
};

}  // namespace kiln::ops
