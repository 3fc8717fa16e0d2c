#pragma once

#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <mutex>

#include "kiln/cache/disk_cache.hpp"
#include "kiln/compiler/compiler.hpp"
#include "kiln/jit/compiled.hpp"

namespace kiln {

/// Gets the binary for a source from memory, from disk or from the compiler. Threads that ask for
/// one key share one compile, and no lock is held during it.
class BinaryStore {
 public:
  explicit BinaryStore(Config config);

  Compiled get(const Source& source, const Target& target);

  const Config& config() const { return config_; }
  Counters counters() const;

 private:
  using Pending = std::shared_future<std::shared_ptr<const Binary>>;

  Compiled find_or_compile(const Source& source, const Target& target, const Digest& request);
  const Compiler& compiler_for(Backend backend);
  void keep_on_disk(const Key& key, const Binary& binary);
  void warn_once(std::string_view reason);
  void count(const Compiled& compiled, const Source& source);

  Config config_;
  std::optional<DiskCache> disk_;
  std::atomic_flag warned_;

  mutable std::mutex mutex_;
  std::map<Digest, Pending> memory_;
  std::map<Backend, const Compiler*> compilers_;
  Counters counters_;
};

}  // namespace kiln
