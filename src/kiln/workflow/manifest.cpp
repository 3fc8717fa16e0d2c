#include "kiln/workflow/manifest.hpp"

#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>

#include "kiln/core/fail.hpp"
#include "kiln/core/files.hpp"
#include "kiln/core/json.hpp"
#include "kiln/source/options.hpp"
#include "kiln/workflow/matrix.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// Gives an error from elsewhere the field's place.
auto at(const Field& field, const auto& read) try {
  return read();
} catch (const InputError& error) {
  field.reject(error.what());
}

/// `{"dtype": "bf16"}` and `{"f32": 0.1}` are what C++ writes as `DType::bf16` and `0.1f`.
Value read_typed_value(const Field& field) {
  field.allow_only({"dtype", "f32"});
  if (field.json().size() != 1) field.reject(R"(expected either "dtype" or "f32")");
  if (const auto type = field.find("dtype")) {
    return at(*type, [name = type->text()] { return parse_dtype(name); });
  }
  const Field number = field["f32"];
  const float single = number.json().is_number() ? number.json().get<float>() : NAN;
  if (!std::isfinite(single)) number.reject("expected a number that a float can hold");
  return single;
}

Value read_value(const Field& field) {
  const json& value = field.json();
  if (value.is_string()) return field.text();
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_unsigned()) return value.get<std::uint64_t>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number_float()) return value.get<double>();
  if (value.is_object()) return read_typed_value(field);
  if (value.is_null()) field.reject("expected code, a number or a list, found null");
  std::vector<Value> list;
  for (const Field& item : field.items()) list.push_back(read_value(item));
  return list;
}

Template read_template(const Field& entry, const fs::path& folder) {
  if (const auto source = entry.find("source")) {
    // As for a template that a program gives as a string: it has a name only if it is given one.
    const auto name = entry.find("file");
    return name ? Template(source->text(), name->text()) : Template(source->text());
  }
  const Field file = entry["file"];
  return at(file, [path = folder / file.text()] { return Template::from_file(path); });
}

/// All but the matrix.
Request read_request(const Field& entry, const fs::path& folder) {
  entry.allow_only({"file", "source", "kernel", "kernels", "variables", "values", "matrix",
                    "options", "include_dirs", "headers"});
  const bool has_name = entry.find("kernel") || !entry.find("kernels");
  Request request{.source = read_template(entry, folder),
                  .name = has_name ? entry["kernel"].text() : "",
                  .options = entry.texts_of("options"),
                  .kernels = entry.texts_of("kernels"),
                  .variables = entry.texts_of("variables")};
  for (const auto& [name, value] : entry.members_of("values")) {
    request.values.emplace(name, read_value(value));
  }
  for (const auto& [name, text] : entry.members_of("headers")) request.headers[name] = text.text();
  for (const std::string& path : entry.texts_of("include_dirs")) {
    request.include_dirs.push_back(folder / path);
  }
  // Paths among the options are relative to the manifest too.
  SortedOptions sorted =
      at(Field(entry.json(), "options"), [&] { return sort_options(request.options); });
  request.options = std::move(sorted.for_compiler);
  for (const fs::path& path : sorted.include_dirs) request.include_dirs.push_back(folder / path);
  for (const std::string& path : sorted.forced_includes) {
    request.options.push_back("--pre-include=" + path);
  }
  return request;
}

/// What the items of one entry share. It keeps the document alive, since fields point into it.
class ManifestEntry {
 public:
  ManifestEntry(std::shared_ptr<const json> document, const json& entry, const fs::path& folder)
      : document_(std::move(document)), entry_(entry), matrix_(entry_) {
    if (entry_.find("generator")) return;
    request_ = read_request(entry_, folder);
    for (const auto& [name, axis] : entry_.members_of("matrix")) {
      if (request_->values.contains(name)) axis.reject(R"(the name is in "values" too)");
      for (const Field& value : axis.items()) read_value(value);
    }
  }

  const Matrix& matrix() const { return matrix_; }

  std::vector<Source> sources(std::uint64_t index, const Target& target) const {
    if (!request_) return sources_for_call(substitute(entry_, matrix_[index]), target);
    Request request = *request_;
    for (const auto& [name, value] : matrix_[index])
      request.values.emplace(name, read_value(value));
    return {assemble(request)};
  }

 private:
  std::shared_ptr<const json> document_;
  Field entry_;
  Matrix matrix_;
  std::optional<Request> request_;
};

void require_within_limit(const std::vector<Field>& entries) {
  double total = 0;
  for (const Field& entry : entries) {
    try {
      total += Matrix(entry).size();
    } catch (const InputError&) {
      total += 1;  // reported with its entry
    }
    if (total <= max_manifest_kernels) continue;
    entry.reject(
        fmt::format("matrix: this makes {:.15g} kernels, past the limit of {} in a manifest", total,
                    max_manifest_kernels));
  }
}

std::vector<Field> read_entries(const Field& root) {
  if (const auto version = root.find("version"); version && version->count() != 1) {
    version->reject("this kiln reads manifests of version 1");
  }
  root.allow_only({"version", "kernels"});
  std::vector<Field> entries = root["kernels"].items();
  require_within_limit(entries);
  return entries;
}

void add_items(const std::shared_ptr<const ManifestEntry>& entry, const std::string& label,
               Workload& workload) {
  const auto count = static_cast<std::uint64_t>(entry->matrix().size());
  for (std::uint64_t index = 0; index < count; ++index) {
    workload.items.push_back(
        {label + describe(entry->matrix()[index]),
         [entry, index](const Target& target) { return entry->sources(index, target); }});
  }
}

}  // namespace

void read_manifest(std::string_view text, const fs::path& file, Workload& workload) {
  const std::string name = file.string();
  if (text.size() > max_text_bytes) {
    fail("{} is larger than the limit of {} MiB", name, max_text_bytes >> 20);
  }
  const auto document = std::make_shared<const json>(parse_json(text, name));
  const std::vector<Field> entries =
      at(Field(*document, name), [&] { return read_entries(Field(*document)); });

  const fs::path folder = absolute(file).parent_path();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::string label = fmt::format("{}: kernels[{}]", name, i);
    try {
      add_items(std::make_shared<ManifestEntry>(document, entries[i].json(), folder), label,
                workload);
    } catch (const InputError& error) {
      workload.mistakes.push_back({label, error.what()});
    }
  }
}

}  // namespace kiln
