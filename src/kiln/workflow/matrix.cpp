#include "kiln/workflow/matrix.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "kiln/core/fail.hpp"

namespace kiln {
namespace {

using nlohmann::json;

std::string text_of(const json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

class Substitution {
 public:
  explicit Substitution(const Combination& combination) : combination_(combination) {}

  void apply_to(json& value) {
    if (value.is_structured()) {
      for (json& child : value) apply_to(child);
    } else if (value.is_string()) {
      value = replaced(value.get_ref<const std::string&>());
    }
  }

  void require_all_used() const {
    for (const auto& [name, value] : combination_) {
      if (!used_.contains(name)) fail("matrix.{0}: the entry has no \"${{{0}}}\"", name);
    }
  }

 private:
  json replaced(std::string_view text) {
    std::string result;
    for (std::size_t open; (open = text.find("${")) != std::string_view::npos;) {
      const std::size_t close = text.find('}', open);
      if (close == std::string_view::npos) break;
      const json& value = use(text.substr(open + 2, close - open - 2));
      if (result.empty() && open == 0 && close + 1 == text.size()) return value;
      result.append(text.substr(0, open)).append(text_of(value));
      text.remove_prefix(close + 1);
    }
    return result.append(text);
  }

  const json& use(std::string_view name) {
    const auto axis = combination_.find(name);
    if (axis == combination_.end()) fail("matrix: there is no list for ${{{}}}", name);
    used_.insert(axis->first);
    added_bytes_ += axis->second.json().dump().size();
    if (added_bytes_ > max_added_bytes) fail("matrix: the entry grows past the limit of 1 MiB");
    return axis->second.json();
  }

  static constexpr std::size_t max_added_bytes = 1 << 20;

  const Combination& combination_;
  std::set<std::string_view> used_;
  std::size_t added_bytes_ = 0;
};

}  // namespace

Matrix::Matrix(const Field& entry) {
  for (const auto& [name, axis] : entry.members_of("matrix")) {
    axes_[name] = axis.items();
    if (axes_[name].empty()) axis.reject("the list is empty");
  }
}

double Matrix::size() const {
  double product = 1;
  for (const auto& [name, values] : axes_) product *= static_cast<double>(values.size());
  return product;
}

Combination Matrix::operator[](std::uint64_t index) const {
  Combination combination;
  auto stride = static_cast<std::uint64_t>(size());
  for (const auto& [name, values] : axes_) {
    stride /= values.size();
    combination.emplace(name, values[index / stride % values.size()]);
  }
  return combination;
}

std::string describe(const Combination& combination) {
  std::string text;
  for (const auto& [name, value] : combination) {
    text += fmt::format("{}{}={}", text.empty() ? " with " : ", ", name, text_of(value.json()));
  }
  return text;
}

json substitute(const Field& entry, const Combination& combination) {
  json call = json::object();
  for (const auto& [name, field] : entry.members()) {
    if (name != "matrix") call[name] = field.json();
  }
  Substitution substitution(combination);
  substitution.apply_to(call);
  substitution.require_all_used();
  return call;
}

}  // namespace kiln
