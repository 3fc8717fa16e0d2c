#include "kiln/jit/jit.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "kiln/jit/program.hpp"
#include "kiln/jit/session.hpp"

namespace kiln {
namespace {

/// A compile takes tens of megabytes, so a thousand asynchronous requests must take turns.
/// It is no std::counting_semaphore, since libstdc++'s can miss a wake-up and sleep for ever.
class CompileSlots {
 public:
  void lock() {
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [&] { return free_ > 0; });
    --free_;
  }

  void unlock() {
    const std::scoped_lock lock(mutex_);
    ++free_;
    freed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  unsigned free_ = std::max(2U, std::thread::hardware_concurrency());
};

CompileSlots& compile_slots() {
  static auto& slots = *new CompileSlots;  // outlives callers' globals
  return slots;
}

}  // namespace

Jit::Jit(const JitOptions& options) : session_(std::make_shared<Session>(options)) {}

Module Jit::module(const Request& request, const Target& target) const {
  return Module(std::make_shared<const Program>(session_, assemble(request), target));
}

Kernel Jit::kernel(const Request& request) const { return module(request).kernel(); }

std::future<Kernel> Jit::kernel_async(Request request, Stream stream) const {
  // The target is taken here, since the other thread has no current device.
  return std::async(std::launch::async,
                    [jit = *this, request = std::move(request), target = target(stream)] {
                      const std::scoped_lock slot(compile_slots());
                      return jit.module(request, target).kernel();
                    });
}

Compiled Jit::compile(const Request& request, const Target& target) const {
  return session_->binaries().get(assemble(request), target);
}

Target Jit::target(Stream stream) const { return session_->target_for(stream); }

Device Jit::device(Stream stream) const { return Device(session_->context_of(stream)); }

std::vector<Device> Jit::devices() const {
  Driver& driver = session_->driver();
  std::vector<Device> devices;
  for (const DeviceInfo& info : driver.devices()) {
    devices.emplace_back(driver.primary_context(info.index));
  }
  return devices;
}

void Jit::evict(std::uint64_t keep_bytes) const { session_->binaries().evict(keep_bytes); }

Counters Jit::counters() const { return session_->binaries().counters(); }

const Config& Jit::config() const { return session_->binaries().config(); }

}  // namespace kiln
