#include "kiln/cache/bundle_format.hpp"

#include <algorithm>

#include "kiln/cache/bytes.hpp"
#include "kiln/core/fail.hpp"

namespace kiln {

auto stored_fields(Is<BundleReader::Slot> auto& slot) { return std::tie(slot.request, slot.bytes); }

namespace {

constexpr std::string_view bundle_format = "kiln bundle 1\n";
constexpr std::size_t head_size = bundle_format.size() + 8 + 16;

}  // namespace

std::string encode_bundle(const std::map<Digest, std::string>& entries) {
  std::vector<BundleReader::Slot> slots;
  slots.reserve(entries.size());
  for (const auto& [request, entry] : entries) slots.push_back({request, entry.size()});
  const std::string index = ByteWriter::encode(slots);

  std::string bundle(bundle_format);
  bundle += ByteWriter::encode(index.size(), Digest::of(index)) + index;
  for (const auto& [request, entry] : entries) bundle += entry;
  return bundle;
}

BundleReader::BundleReader(std::string name, std::uint64_t size, ReadBytes read_bytes)
    : name_(std::move(name)), read_bytes_(std::move(read_bytes)) {
  try {
    read_index(size);
  } catch (const InputError& error) {
    fail("cannot use {}: {}", name_, error.what());
  }
}

void BundleReader::read_index(std::uint64_t size) {
  const std::string head = read_bytes_(0, std::min<std::uint64_t>(head_size, size));
  ByteReader reader(after_format_line(head, bundle_format));
  const auto index_size = reader.read<std::uint64_t>();
  const auto checksum = reader.read<Digest>();
  if (index_size > std::min(size - head_size, max_entry_bytes)) fail("it is cut short");

  const std::string index = read_bytes_(head_size, index_size);
  if (Digest::of(index) != checksum) fail("the checksum of its index is wrong");
  slots_ = ByteReader(index).read<std::vector<Slot>>();

  std::uint64_t offset = head_size + index_size;
  for (Slot& slot : slots_) {
    if (slot.bytes > std::min(size - offset, max_entry_bytes)) fail("it is cut short");
    slot.offset = std::exchange(offset, offset + slot.bytes);
  }
  if (offset != size) fail("it has bytes after its last entry");
}

std::optional<Entry> BundleReader::find(const Digest& request) const {
  const auto slot = std::ranges::lower_bound(slots_, request, {}, &Slot::request);
  if (slot == slots_.end() || slot->request != request) return std::nullopt;
  return read(*slot);
}

Entry BundleReader::read(const Slot& slot) const {
  try {
    Entry entry = decode_entry(read_bytes_(slot.offset, slot.bytes));
    if (entry.key.request != slot.request) fail("it belongs to another request");
    return entry;
  } catch (const InputError& error) {
    fail("entry {} of {} is damaged: {}", slot.request.hex(), name_, error.what());
  }
}

}  // namespace kiln
