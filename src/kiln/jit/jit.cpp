#include "kiln/jit/jit.hpp"

#include <semaphore>
#include <thread>

#include "kiln/jit/program.hpp"
#include "kiln/jit/session.hpp"

namespace kiln {
namespace {

/// A compile takes tens of megabytes, so a thousand asynchronous requests must take turns.
class CompileSlot {
 public:
  CompileSlot() { free_slots().acquire(); }
  CompileSlot(const CompileSlot&) = delete;
  CompileSlot& operator=(const CompileSlot&) = delete;
  ~CompileSlot() { free_slots().release(); }

 private:
  static std::counting_semaphore<>& free_slots() {
    static std::counting_semaphore<> slots(std::max(2U, std::thread::hardware_concurrency()));
    return slots;
  }
};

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
                      const CompileSlot slot;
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
