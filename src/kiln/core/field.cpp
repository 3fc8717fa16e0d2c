#include "kiln/core/field.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kiln/core/fail.hpp"

namespace kiln {

void Field::reject(std::string_view problem) const {
  fail("{}{}{}", path_, path_.empty() ? "" : ": ", problem);
}

void Field::expect(bool holds, std::string_view kind) const {
  if (!holds) reject(fmt::format("expected {}, found {}", kind, value_->type_name()));
}

Field Field::member(const std::string& name, const nlohmann::json& value) const {
  return Field(value, path_.empty() ? name : path_ + '.' + name);
}

std::optional<Field> Field::find(const std::string& name) const {
  expect(value_->is_object(), "an object");
  const auto found = value_->find(name);
  return found != value_->end() ? std::optional(member(name, *found)) : std::nullopt;
}

Field Field::operator[](const std::string& name) const {
  if (auto found = find(name)) return *found;
  reject(fmt::format("the field \"{}\" is missing", name));
}

void Field::allow_only(const std::vector<std::string_view>& names) const {
  for (const auto& [name, field] : members()) {
    if (std::ranges::count(names, name) > 0) continue;
    field.reject(fmt::format("unknown field; the fields are {}", fmt::join(names, ", ")));
  }
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  expect(value_->is_object(), "an object");
  std::vector<std::pair<std::string, Field>> all;
  for (const auto& [name, value] : value_->items()) all.emplace_back(name, member(name, value));
  return all;
}

std::vector<Field> Field::items() const {
  expect(value_->is_array(), "a list");
  std::vector<Field> all;
  for (const auto& item : *value_) all.emplace_back(item, fmt::format("{}[{}]", path_, all.size()));
  return all;
}

std::string Field::text() const {
  expect(value_->is_string(), "a string");
  std::string string = *value_;
  // A path or a name would silently end there.
  if (string.find('\0') != std::string::npos) reject("the string holds a NUL character");
  return string;
}

std::uint64_t Field::count() const {
  expect(value_->is_number_unsigned(), "a whole number");
  return *value_;
}

std::int64_t Field::integer() const {
  expect(value_->is_number_integer(), "a whole number");
  if (value_->is_number_unsigned() && count() >> 63 != 0) reject("the number is too large");
  return *value_;
}

bool Field::flag() const {
  expect(value_->is_boolean(), "true or false");
  return *value_;
}

std::vector<std::pair<std::string, Field>> Field::members_of(const std::string& name) const {
  const auto object = find(name);
  return object ? object->members() : std::vector<std::pair<std::string, Field>>();
}

std::vector<std::string> Field::texts_of(const std::string& name) const {
  std::vector<std::string> texts;
  if (const auto list = find(name)) {
    for (const Field& item : list->items()) texts.push_back(item.text());
  }
  return texts;
}

}  // namespace kiln
