#include "kiln/cache/bundle.hpp"

#include <mutex>

#include "kiln/cache/bundle_format.hpp"
#include "kiln/cache/file.hpp"

namespace kiln {
namespace {

/// Bundles are opened on first use, since an error before `main` would end the program.
struct Linked {
  std::mutex mutex;
  std::vector<std::span<const std::byte>> registered;
  std::vector<Bundle> opened;
};

Linked& linked() {
  static auto& state = *new Linked;  // outlives callers' globals
  return state;
}

}  // namespace

// Read, not mapped: a mapped file that someone cuts short would raise SIGBUS.
Bundle Bundle::open(const std::filesystem::path& path) {
  const auto file = std::make_shared<const File>(path, O_RDONLY);
  return Bundle(std::make_shared<const BundleReader>(
      path.string(), file->size(),
      [file](std::uint64_t offset, std::size_t size) { return file->read(offset, size); }));
}

Bundle Bundle::from_memory(std::span<const std::byte> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return Bundle(std::make_shared<const BundleReader>(
      "a bundle in memory", text.size(), [text](std::uint64_t offset, std::size_t size) {
        return std::string(text.substr(offset, size));
      }));
}

std::vector<Bundle> linked_bundles() {
  auto& [mutex, registered, opened] = linked();
  const std::scoped_lock lock(mutex);
  while (opened.size() < registered.size()) {
    opened.push_back(Bundle::from_memory(registered[opened.size()]));
  }
  return opened;
}

}  // namespace kiln

void kiln_register_bundle(const void* bytes, std::size_t size) noexcept {
  const std::scoped_lock lock(kiln::linked().mutex);
  kiln::linked().registered.emplace_back(static_cast<const std::byte*>(bytes), size);
}
