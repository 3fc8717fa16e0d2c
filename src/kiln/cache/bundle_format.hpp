#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kiln/cache/bundle.hpp"
#include "kiln/cache/entry.hpp"

// A bundle, as bytes.hpp encodes it:
//
//     "kiln bundle 1\n"
//     the size of the index, and its checksum
//     the index: the request digest and size of each entry, sorted by digest
//     the entries, in that order, each with its own checksum

namespace kiln {

/// `entries` holds the result of `encode_entry` for each request digest.
std::string encode_bundle(const std::map<Digest, std::string>& entries);

class BundleReader {
 public:
  using ReadBytes = std::function<std::string(std::uint64_t offset, std::size_t size)>;

  struct Slot {
    Digest request;
    std::uint64_t bytes = 0;
    std::uint64_t offset = 0;
  };

  BundleReader(std::string name, std::uint64_t size, ReadBytes read_bytes);

  const std::string& name() const { return name_; }
  const std::vector<Slot>& slots() const { return slots_; }

  /// Whichever compiler made it. Both throw InputError if the entry is damaged.
  std::optional<Entry> find(const Digest& request) const;
  Entry read(const Slot& slot) const;

 private:
  void read_index(std::uint64_t size);

  std::string name_;
  ReadBytes read_bytes_;
  std::vector<Slot> slots_;
};

/// The bundles that CMake's `kiln_add_bundle` has built into this program.
std::vector<Bundle> linked_bundles();

}  // namespace kiln

/// Called before `main` by the code that `kiln_add_bundle` generates.
extern "C" [[gnu::visibility("default")]] void kiln_register_bundle(const void* bytes,
                                                                    std::size_t size) noexcept;
