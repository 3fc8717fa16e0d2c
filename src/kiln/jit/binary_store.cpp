#include "kiln/jit/binary_store.hpp"

#include <chrono>

#include "kiln/core/fail.hpp"
#include "kiln/core/log.hpp"

namespace kiln {

BinaryStore::BinaryStore(Config config) : config_(std::move(config)) {
  // Absolute, so that a later change of directory does not move the cache.
  if (!config_.cache_dir.empty()) disk_.emplace(absolute(config_.cache_dir));
}

Compiled BinaryStore::get(const Source& source, const Target& target) {
  const auto start = std::chrono::steady_clock::now();
  const Digest request = request_digest(source, target);
  std::promise<std::shared_ptr<const Binary>> promise;

  std::unique_lock lock(mutex_);
  const auto [slot, first] = memory_.try_emplace(request, promise.get_future());
  const Pending pending = slot->second;
  lock.unlock();

  Compiled compiled{.binary = nullptr, .origin = Origin::memory};
  if (first) {
    try {
      compiled = find_or_compile(source, target, request);
      promise.set_value(compiled.binary);
    } catch (...) {
      lock.lock();
      memory_.erase(request);  // a later attempt is free to succeed
      lock.unlock();
      promise.set_exception(std::current_exception());
    }
  }
  compiled.binary = pending.get();
  compiled.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  count(compiled, source);
  return compiled;
}

Compiled BinaryStore::find_or_compile(const Source& source, const Target& target,
                                      const Digest& request) {
  const Compiler& compiler = compiler_for(target.backend());
  const Key key{.request = request, .compiler = compiler.identity(source, target)};
  if (auto found = disk_ ? disk_->find(key) : std::nullopt) {
    return {.binary = std::make_shared<const Binary>(std::move(*found)), .origin = Origin::disk};
  }
  auto binary = std::make_shared<const Binary>(compiler.compile(source, target));
  keep_on_disk(key, *binary);
  return {.binary = std::move(binary), .origin = Origin::compiler};
}

const Compiler& BinaryStore::compiler_for(Backend backend) {
  std::unique_lock lock(mutex_);
  if (const auto known = compilers_.find(backend); known != compilers_.end()) return *known->second;
  lock.unlock();
  const Compiler& compiler = open_compiler(backend, config_);
  lock.lock();
  return *compilers_.emplace(backend, &compiler).first->second;
}

void BinaryStore::keep_on_disk(const Key& key, const Binary& binary) {
  if (!disk_) return warn_once("there is no cache folder; set KILN_CACHE_DIR or HOME");
  try {
    disk_->store(key, binary);
  } catch (const Error& error) {
    warn_once(error.what());
  }
}

void BinaryStore::warn_once(std::string_view reason) {
  if (warned_.test_and_set()) return;
  write_log(config_, LogLevel::warn, fmt::format("new kernels stay in memory only: {}", reason));
}

void BinaryStore::count(const Compiled& compiled, const Source& source) {
  {
    const std::scoped_lock lock(mutex_);
    switch (compiled.origin) {
      case Origin::memory: ++counters_.memory_hits; return;
      case Origin::disk: ++counters_.disk_hits; break;
      case Origin::compiler: ++counters_.compiles; counters_.compile_seconds += compiled.seconds;
    }
  }
  write_log(
      config_, LogLevel::info,
      fmt::format("{} for {}: from the {} in {:.1f} ms", source.kernels.front(),
                  compiled.binary->target, name_of(compiled.origin), compiled.seconds * 1000));
}

Counters BinaryStore::counters() const {
  const std::scoped_lock lock(mutex_);
  return counters_;
}

}  // namespace kiln
