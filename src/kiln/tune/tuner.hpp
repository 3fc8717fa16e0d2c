#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "kiln/core/tensor.hpp"
#include "kiln/jit/buffer.hpp"
#include "kiln/jit/jit.hpp"
#include "kiln/tune/space.hpp"

namespace kiln {

struct TunedLaunch {
  /// The sizes that decide which variant is best. Those that round up to the same powers of two
  /// share a winner.
  Dims sizes;

  /// The grid, block and shared memory for a variant. It may throw InputError to rule one out.
  std::function<Launch(const Choice&)> shape;

  Stream stream{};

  /// Device memory that the kernel writes and that is no argument, such as what a struct points to.
  std::vector<std::span<std::byte>> also_writes{};
};

struct Trial {
  Choice choice;
  double seconds = 0;  ///< the median
  std::string failure{};
};

struct Tuned {
  Choice choice;
  Kernel kernel;
  double seconds;
  std::vector<Trial> trials{};  ///< none if the result came from a cache or a bundle
};

/// An argument of a tuned kernel, with the memory that trial runs may overwrite through it.
class TunedArgument {
 public:
  template <class T>
  TunedArgument(const T& value) : value_(Argument::of(value)) {
    static_assert(!std::is_pointer_v<T> || std::is_const_v<std::remove_pointer_t<T>>,
                  "tuning must restore what the kernel writes, so it needs the size: pass a "
                  "std::span or a Buffer, or a pointer to const if the kernel only reads");
  }
  template <class T>
  TunedArgument(const Buffer<T>& buffer) : TunedArgument(std::span(buffer.data(), buffer.size())) {}
  template <class T, std::size_t size>
  TunedArgument(std::span<T, size> memory) : pointer_(memory.data()) {
    if constexpr (!std::is_const_v<T>) written_ = std::as_writable_bytes(memory);
  }

  Argument argument() const { return value_.value != nullptr ? value_ : Argument::of(pointer_); }
  std::span<std::byte> written() const { return written_; }

 private:
  Argument value_{};
  const void* pointer_ = nullptr;
  std::span<std::byte> written_{};
};

/// A kernel that finds its fastest variant for each device and size class, and keeps the result in
/// the cache. It is thread-safe, and copies share their results.
class Tuner {
 public:
  Tuner(Jit jit, TuningSpace space);

  /// Launches the winner once, after a search if there is none yet.
  template <class... Arguments>
  void operator()(const TunedLaunch& launch, const Arguments&... arguments) const {
    run(launch, std::array<TunedArgument, sizeof...(Arguments)>{TunedArgument(arguments)...});
  }

  /// Only finds the winner, which lives as long as the Tuner. The data is left as it was.
  template <class... Arguments>
  const Tuned& tune(const TunedLaunch& launch, const Arguments&... arguments) const {
    return winner(launch,
                  std::array<TunedArgument, sizeof...(Arguments)>{TunedArgument(arguments)...});
  }

 private:
  void run(const TunedLaunch& launch, std::span<const TunedArgument> arguments) const;
  const Tuned& winner(const TunedLaunch& launch, std::span<const TunedArgument> arguments) const;

  class State;
  std::shared_ptr<State> state_;
};

}  // namespace kiln
