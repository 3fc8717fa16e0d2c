// CUDA's atomic functions. They are atomic on the host too, where launches can run side by side.
#pragma once

#include <kiln/device/arch/sim/threads.h>

namespace kiln::sim {

/// A thread that polls memory must now and then let the thread that it waits for run.
inline void poll() {
  static __thread unsigned char polls;
  if (++polls == 0) wait(operation::pause);
}

template <class T>
struct operand {
  using type = T;
};

template <class T, class Update>
T atomic_update(T* address, Update update) {
  poll();
  T old;
  __atomic_load(address, &old, __ATOMIC_SEQ_CST);
  for (T updated = update(old); !__atomic_compare_exchange(address, &old, &updated, false,
                                                           __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);) {
    updated = update(old);
  }
  return old;
}

}  // namespace kiln::sim

// clang-format off
#define KILN_SIM_ATOMIC_IN_SCOPE(name, ...)                                   \
  template <class T>                                                          \
  T name(T* address, typename kiln::sim::operand<T>::type value) {            \
    return kiln::sim::atomic_update(address, [=](T old) -> T { return __VA_ARGS__; }); \
  }
#define KILN_SIM_ATOMIC(name, ...)                    \
  KILN_SIM_ATOMIC_IN_SCOPE(name, __VA_ARGS__)         \
  KILN_SIM_ATOMIC_IN_SCOPE(name##_block, __VA_ARGS__) \
  KILN_SIM_ATOMIC_IN_SCOPE(name##_system, __VA_ARGS__)

KILN_SIM_ATOMIC(atomicAdd, old + value)
KILN_SIM_ATOMIC(atomicSub, old - value)
KILN_SIM_ATOMIC(atomicExch, value)
KILN_SIM_ATOMIC(atomicMin, value < old ? value : old)
KILN_SIM_ATOMIC(atomicMax, value > old ? value : old)
KILN_SIM_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
KILN_SIM_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
KILN_SIM_ATOMIC(atomicAnd, old & value)
KILN_SIM_ATOMIC(atomicOr, old | value)
KILN_SIM_ATOMIC(atomicXor, old ^ value)
// clang-format on

#undef KILN_SIM_ATOMIC
#undef KILN_SIM_ATOMIC_IN_SCOPE

template <class T>
T atomicCAS(T* address, typename kiln::sim::operand<T>::type expected,
            typename kiln::sim::operand<T>::type desired) {
  return kiln::sim::atomic_update(address, [=](T old) { return old == expected ? desired : old; });
}
#define atomicCAS_block atomicCAS
#define atomicCAS_system atomicCAS

inline void __threadfence() {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  kiln::sim::poll();
}
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
