#include "kiln/cache/inventory.hpp"

#include "kiln/cache/bundle_format.hpp"
#include "kiln/core/error.hpp"

namespace kiln {
namespace {

Holding examine(Holding holding, const std::function<Entry()>& read) {
  try {
    holding.entry = read();
  } catch (const InputError& error) {
    holding.damage = error.what();
  }
  return holding;
}

}  // namespace

void for_each_holding(const CacheFolder& folder, const HoldingVisitor& visit) {
  for (const CacheFile& file : folder.files()) {
    if (file.temporary) continue;
    const Holding holding =
        examine({file.path, file.bytes, file.last_used}, [&] { return folder.read(file.path); });
    std::error_code ignored;
    if (holding.entry || exists(file.path, ignored)) visit(holding);  // or it was just evicted
  }
}

void for_each_holding(const Bundle& bundle, const HoldingVisitor& visit) {
  const BundleReader& reader = bundle.reader();
  for (const BundleReader::Slot& slot : reader.slots()) {
    visit(examine({reader.name(), slot.bytes}, [&] { return reader.read(slot); }));
  }
}

}  // namespace kiln
