#pragma once

#include <filesystem>
#include <optional>

#include "kiln/cache/key.hpp"
#include "kiln/compiler/binary.hpp"

namespace kiln {

/// A folder of entries, one file each, that any number of processes share.
class DiskCache {
 public:
  explicit DiskCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Nothing if the entry is absent, unreadable or damaged.
  std::optional<Binary> find(const Key& key) const;

  /// Throws InputError if the disk refuses.
  void store(const Key& key, const Binary& binary) const;

  std::filesystem::path path_of(const Key& key) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace kiln
