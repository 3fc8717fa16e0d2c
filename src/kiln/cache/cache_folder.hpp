#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "kiln/cache/entry.hpp"

namespace kiln {

struct CacheFile {
  std::filesystem::path path;
  std::uint64_t bytes;
  std::chrono::system_clock::time_point last_used;
  bool temporary;  ///< being written, or left by a writer that died
};

/// Reads a folder of entries, one file each: `ab/ab<rest of the request>-<compiler>.kiln`.
class CacheFolder {
 public:
  explicit CacheFolder(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path path_of(const Key& key) const;

  /// Nothing if the entry is absent, unreadable or damaged.
  std::optional<Entry> find(const Key& key) const;

  /// Throws InputError with the reason for which `find` would pass over the file.
  Entry read(const std::filesystem::path& file) const;

  /// The files that kiln made, and no others, least recently used first. Links are not followed.
  std::vector<CacheFile> files() const;

 private:
  bool anyone_may_write() const;

  std::filesystem::path path_;
};

}  // namespace kiln
