#include "kiln/cache/disk_cache.hpp"

#include "kiln/cache/entry.hpp"
#include "kiln/core/error.hpp"
#include "kiln/core/files.hpp"

namespace kiln {
namespace {

constexpr std::size_t max_entry_bytes = std::size_t{1} << 30;

}  // namespace

std::filesystem::path DiskCache::path_of(const Key& key) const {
  const std::string request = key.request.hex();
  return folder_ / request.substr(0, 2) / (request + '-' + key.compiler.hex() + ".kiln");
}

std::optional<Binary> DiskCache::find(const Key& key) const {
  try {
    return decode_entry(read_file(path_of(key), max_entry_bytes), key);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void DiskCache::store(const Key& key, const Binary& binary) const {
  const std::filesystem::path path = path_of(key);
  create_private_folders(path.parent_path());
  publish_file(path, encode_entry(key, binary), Readers::owner);
}

}  // namespace kiln
