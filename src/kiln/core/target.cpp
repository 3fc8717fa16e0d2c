#include "kiln/core/target.hpp"

#include <charconv>
#include <optional>

#include "kiln/core/fail.hpp"

namespace kiln {
namespace {

std::optional<int> compute_capability_in(std::string_view name) {
  if (!name.starts_with("sm_") && !name.starts_with("compute_")) return std::nullopt;
  name.remove_prefix(name.find('_') + 1);
  if (name.ends_with('a') || name.ends_with('f')) name.remove_suffix(1);
  int number = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), number);
  if (error != std::errc() || end != name.end() || number < 10 || name[0] == '0') {
    return std::nullopt;
  }
  return number;
}

bool is_amd_target_id(std::string_view name) {
  return name.starts_with("gfx") && name.size() > 3 &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789:+-") ==
             std::string_view::npos;
}

}  // namespace

Target Target::parse(std::string_view name) {
  if (name == "sim" || name == "sim64") return {name, Backend::sim};
  if (is_amd_target_id(name)) return {name, Backend::hip};
  if (const auto capability = compute_capability_in(name)) {
    return {name, Backend::cuda, *capability};
  }
  fail(
      "unknown target '{}'; targets look like sm_90, sm_90a, compute_90, gfx942, gfx90a:xnack-, "
      "native, sim or sim64",
      name);
}

Target Target::of_device(std::string_view name) {
  Target target = parse(name);
  target.detected_ = true;
  return target;
}

int Target::lanes() const {
  // gfx10 and later (RDNA) run compute kernels with 32 lanes; gfx9 and earlier with 64.
  const bool wide = backend_ == Backend::hip ? !name_.starts_with("gfx1") : name_ == "sim64";
  return wide ? 64 : 32;
}

}  // namespace kiln
