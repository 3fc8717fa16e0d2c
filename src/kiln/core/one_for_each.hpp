#pragma once

#include <map>
#include <mutex>

namespace kiln {

/// The process's one `T` for this key, made from `arguments` on first use. It is never destroyed,
/// so it outlives callers' globals.
template <class T, class Key, class... Arguments>
T& one_for_each(const Key& key, const Arguments&... arguments) {
  static std::mutex mutex;
  static auto& made = *new std::map<Key, T>;
  const std::scoped_lock lock(mutex);
  return made.try_emplace(key, arguments...).first->second;
}

}  // namespace kiln
