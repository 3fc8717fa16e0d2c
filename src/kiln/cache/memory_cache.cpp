#include "kiln/cache/memory_cache.hpp"

namespace kiln {

MemoryCache::Shared MemoryCache::get(const Digest& request, const std::function<Shared()>& make) {
  std::unique_lock lock(mutex_);
  if (const auto found = slots_.find(request); found != slots_.end()) {
    const Slot slot = found->second;
    if (slot.use) uses_.splice(uses_.end(), uses_, *slot.use);
    lock.unlock();
    return slot.binary.get();
  }
  std::promise<Shared> promise;
  Slot& slot = slots_[request] = {.binary = promise.get_future()};
  lock.unlock();

  Shared binary;
  try {
    binary = make();
  } catch (...) {
    lock.lock();
    slots_.erase(request);
    promise.set_exception(std::current_exception());
    throw;
  }
  promise.set_value(binary);

  const std::uint64_t bytes = sizeof(Binary) + binary->image.size() + binary->log.size();
  lock.lock();
  slot.use = uses_.insert(uses_.end(), {request, bytes});
  bytes_ += bytes;
  shrink_to(limit_);
  return binary;
}

void MemoryCache::shrink_to(std::uint64_t bytes) {
  for (; bytes_ > bytes; uses_.pop_front()) {
    bytes_ -= uses_.front().bytes;
    slots_.erase(uses_.front().request);
  }
}

void MemoryCache::evict(std::uint64_t keep_bytes) {
  const std::scoped_lock lock(mutex_);
  shrink_to(keep_bytes);
}

std::uint64_t MemoryCache::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

}  // namespace kiln
