// The kinds of name that a formula can use. Each says what it keeps in registers for a chunk
// (`Raw`), how to load that, what the formula then sees (`open`), and what to store afterwards.
#pragma once

#include <kiln/device/ops/layout.h>
#include <kiln/device/vec.h>

namespace kiln::ops {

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

  template <int Width>
  using Raw = vec<T, Width>;

  template <Select select, kiln::access hint, int Width, class A>
  static KILN_DEVICE void load(vec<T, Width>& raw, const At<A>& at) {
    if constexpr (!Where::template is<select> || Where::access >= Access::staged) {
      return;
    } else if constexpr (Where::access == Access::packed) {
      raw = kiln::load<Width, hint>(address(at));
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
