#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "kiln/cache/cache_folder.hpp"
#include "kiln/cache/file.hpp"

namespace kiln {

struct PruneLimits {
  std::uint64_t bytes;
  std::optional<std::chrono::seconds> unused_for{};
};

struct Pruned {
  std::uint64_t removed_files = 0;
  std::uint64_t removed_bytes = 0;
  std::uint64_t kept_bytes = 0;
  std::string fault{};  ///< why the last file that would not go is still there
};

/// A cache folder that any number of processes write to. Readers take no lock: an entry appears by
/// one rename and goes by one unlink.
///
/// The file `kiln.ledger` holds the total size, so that a write scans the folder only when the
/// total passes the limit. Its bytes also serve as the locks.
class DiskCache {
 public:
  DiskCache(const std::filesystem::path& folder, std::uint64_t limit)
      : folder_(folder), limit_(limit) {}

  const CacheFolder& folder() const { return folder_; }

  /// Also marks the entry as used.
  std::optional<Entry> find(const Key& key) const;

  /// Waits while another thread or process has the turn to make this entry. The result holds the
  /// turn, and is empty if the folder is not writable.
  std::optional<File> take_turn(const Key& key) const;

  /// Throws InputError if the disk refuses.
  void store(const Entry& entry) const;

  /// Removes the least recently used entries until the limits hold, and dead writers' leavings.
  Pruned prune(const PruneLimits& limits) const;

 private:
  File open_ledger() const;
  void account_for(const std::filesystem::path& added, std::uint64_t bytes) const;
  Pruned evict(const PruneLimits& limits, const std::filesystem::path& spared) const;

  CacheFolder folder_;
  std::uint64_t limit_;
};

}  // namespace kiln
