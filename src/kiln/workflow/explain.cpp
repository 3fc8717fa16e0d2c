#include "kiln/workflow/explain.hpp"

#include <algorithm>

#include "kiln/cache/bundle_format.hpp"
#include "kiln/cache/inventory.hpp"
#include "kiln/cache/storage.hpp"
#include "kiln/compiler/compiler.hpp"
#include "kiln/core/fail.hpp"

namespace kiln {
namespace {

/// The search for one request.
class Inquiry {
 public:
  Inquiry(const Source& source, const Target& target, const Storage& storage)
      : wanted_(RequestParts::of(source, target)), result_{.request = to_string(wanted_)} {
    const Digest request = request_digest(source, target);
    for (const Bundle& bundle : storage.bundles()) {
      try_place(bundle.reader().name(), [&] { return bundle.reader().find(request).has_value(); });
    }
    if (result_.hit) return;
    try {
      const Compiler& compiler = open_compiler(target.backend(), storage.config());
      const Key key{.request = request, .compiler = compiler.identity(source, target)};
      compiler_ = fmt::format("{}, build {:.12}", compiler.description(), key.compiler.hex());
      for (const CacheFolder& folder : storage.folders()) try_folder(folder, key);
    } catch (const UnavailableError&) {
      compiler_ = "none found, so only bundles can hit";
    }
  }

  bool is_hit() const { return result_.hit; }
  const Explanation& result() const { return result_; }

  void consider(const std::string& place, const Key& key, const StoredBinary& held) {
    const bool related =
        held.request.name == wanted_.name || held.request.kernels == wanted_.kernels;
    if (result_.hit || !related) return;
    const Distance distance = Distance::between(wanted_, held.request);
    if (nearest_ && *nearest_ <= distance) return;
    nearest_ = distance;
    result_.place = place;
    result_.nearest = to_string(held.request);
    result_.differences = differences(wanted_, held.request);
    if (!result_.differences.empty()) return;
    result_.differences = {
        {"compiler", compiler_,
         fmt::format("{}, build {:.12}", held.binary.compiler, key.compiler.hex())}};
  }

 private:
  void try_place(const std::string& place, const std::function<bool()>& holds) {
    try {
      if (result_.hit || !holds()) return;
      result_.hit = true;
      result_.place = place;
    } catch (const InputError& error) {
      result_.damage.push_back(fmt::format("{}: {}", place, error.what()));
    }
  }

  void try_folder(const CacheFolder& folder, const Key& key) {
    const std::filesystem::path file = folder.path_of(key);
    std::error_code error;
    if (!exists(file, error) && !error) return;
    try_place(file, [&] { return folder.read(file).key == key; });
  }

  RequestParts wanted_;
  Explanation result_;
  std::string compiler_;
  std::optional<Distance> nearest_;
};

}  // namespace

std::vector<Explanation> explain(std::span<const Job> jobs, const Config& config) {
  const Storage storage(config, {});
  std::vector<Inquiry> inquiries;
  for (const Job& job : jobs) {
    if (!job.source) fail("{}: {}", job.label, job.mistake);
    inquiries.emplace_back(job.source(), *job.target, storage);
  }

  const auto consider = [&](const Holding& holding) {
    const auto* held = holding.entry ? std::get_if<StoredBinary>(&holding.entry->content) : nullptr;
    if (held == nullptr) return;
    for (Inquiry& inquiry : inquiries) inquiry.consider(holding.place, holding.entry->key, *held);
  };
  if (!std::ranges::all_of(inquiries, &Inquiry::is_hit)) {
    for (const Bundle& bundle : storage.bundles()) for_each_holding(bundle, consider);
    for (const CacheFolder& folder : storage.folders()) for_each_holding(folder, consider);
  }

  std::vector<Explanation> explanations;
  explanations.reserve(inquiries.size());
  for (const Inquiry& inquiry : inquiries) explanations.push_back(inquiry.result());
  return explanations;
}

}  // namespace kiln
