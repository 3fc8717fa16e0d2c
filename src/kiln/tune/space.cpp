#include "kiln/tune/space.hpp"

#include <charconv>

#include "kiln/core/fail.hpp"

namespace kiln {
namespace {

std::vector<Values> extend(const std::vector<Values>& partial, const std::string& name,
                           const auto& list) {
  if (list.empty()) fail("the tuning space has no values for '{}'", name);
  if (partial.size() * list.size() > max_variants) {
    fail("the tuning space has more than {} variants", max_variants);
  }
  std::vector<Values> longer;
  for (const Values& start : partial) {
    for (const auto& value : list) longer.emplace_back(start).emplace(name, value);
  }
  return longer;
}

}  // namespace

std::int64_t Choice::operator[](std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) fail("'{}' is not among the choice's {}", name, to_string(*this));
  std::string text = found->second.text();
  if (text.starts_with('(')) text = text.substr(1, text.size() - 2);  // as negative numbers are
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || *end != '\0') fail("{}={} is not an integer", name, text);
  return number;
}

std::string to_string(const Choice& choice) {
  std::string text;
  for (const auto& [name, value] : choice.values()) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", name, value.text());
  }
  return text;
}

std::vector<Choice> TuningSpace::choices() const {
  std::vector<Values> all(1);
  for (const auto& [name, list] : values) {
    if (request.values.contains(name) || launch.contains(name)) {
      fail("the tuning space gives '{}' twice", name);
    }
    all = extend(all, name, list);
  }
  for (const auto& [name, list] : launch) all = extend(all, name, list);
  return {all.begin(), all.end()};
}

Request TuningSpace::request_for(const Choice& choice) const {
  Request variant = request;
  for (const auto& [name, list] : values) variant.values.emplace(name, choice.values().at(name));
  return variant;
}

}  // namespace kiln
