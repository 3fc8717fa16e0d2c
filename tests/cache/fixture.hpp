#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <functional>
#include <string>

#include "kiln/core/files.hpp"
#include "kiln/jit/binary_store.hpp"
#include "support/testing.hpp"

namespace kiln::test {

inline const Target sm_90 = Target::parse("sm_90");

inline Source source_number(int number) {
  return assemble({.source = "// ${n}", .name = "k", .values = {{"n", number}}});
}

/// Takes no time, and makes an image that tells what it was made from.
struct FakeCompiler final : Compiler {
  std::string description() const override { return version; }
  Digest identity(const Source& /*source*/, const Target& /*target*/) const override {
    return Digest::of(version);
  }

  Binary compile(const Source& source, const Target& target) const override {
    before_compile();
    return {.image = image_for(source), .target = target.name(), .kernels = {{"k", "k"}}};
  }

  std::string image_for(const Source& source) const {
    std::string image;
    while (image.size() < image_bytes) image += source.text;
    return image.substr(0, image_bytes);
  }

  std::string version = "fake 1";
  std::size_t image_bytes = 1000;
  std::function<void()> before_compile = [] {};
};

struct CacheFixture {
  /// A new store has nothing in memory, like a new process.
  BinaryStore store(std::vector<Bundle> bundles = {}) const {
    return BinaryStore(config, std::move(bundles),
                       [this](Backend, const Config&) -> const Compiler& { return compiler; });
  }

  Origin origin_of(int number) const { return store().get(source_number(number), sm_90).origin; }

  Key key_of(int number) const {
    return {request_digest(source_number(number), sm_90), Digest::of(compiler.version)};
  }
  CacheFolder cache() const { return CacheFolder(config.cache_dir); }
  std::filesystem::path file_of(int number) const { return cache().path_of(key_of(number)); }

  TemporaryFolder folder;
  Config config{.cache_dir = folder / "cache"};
  FakeCompiler compiler;
};

/// A forked process, which succeeds if `body` returns true within 30 seconds.
class Child {
 public:
  explicit Child(const std::function<bool()>& body) : id_(::fork()) {
    if (id_ != 0) return;
    ::alarm(30);
    try {
      ::_exit(body() ? 0 : 1);
    } catch (...) {
      ::_exit(2);
    }
  }

  bool succeeds() const { return wait() == 0; }

  /// False if it had ended by itself.
  bool kill() const {
    ::kill(id_, SIGKILL);
    const int status = wait();
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  }

 private:
  int wait() const {
    int status = -1;
    ::waitpid(id_, &status, 0);
    return status;
  }

  pid_t id_;
};

/// What `body` writes to standard error, in a child that must succeed.
inline std::string errors_of(const std::function<bool()>& body) {
  std::array<int, 2> pipe{};
  REQUIRE(::pipe(pipe.data()) == 0);
  const FileDescriptor reading(pipe[0]);
  const Child child([&] { return ::dup2(pipe[1], STDERR_FILENO) >= 0 && body(); });
  ::close(pipe[1]);
  CHECK(child.succeeds());
  std::string errors(1 << 16, '\0');
  errors.resize(std::max<ssize_t>(0, ::read(reading.get(), errors.data(), errors.size())));
  return errors;
}

}  // namespace kiln::test
