#include "kiln/cache/entry.hpp"

#include "kiln/cache/bytes.hpp"

namespace kiln {

// These lists are the format. Bundles hold it, so a change needs a new version beside this one.

auto stored_fields(Is<Key> auto& key) { return std::tie(key.request, key.compiler); }
auto stored_fields(Is<HeaderDigest> auto& header) { return std::tie(header.name, header.digest); }
auto stored_fields(Is<RequestParts> auto& parts) {
  return std::tie(parts.target, parts.name, parts.text, parts.values, parts.headers,
                  parts.external_includes, parts.options, parts.kernels, parts.variables);
}
auto stored_fields(Is<Parameter> auto& parameter) {
  return std::tie(parameter.type.code, parameter.name);
}
auto stored_fields(Is<Resources> auto& used) {
  return std::tie(used.registers, used.spill_bytes, used.local_bytes, used.shared_bytes);
}
auto stored_fields(Is<KernelSymbol> auto& kernel) {
  return std::tie(kernel.name, kernel.lowered, kernel.parameters, kernel.resources);
}
auto stored_fields(Is<VariableSymbol> auto& variable) {
  return std::tie(variable.name, variable.lowered);
}
auto stored_fields(Is<Binary> auto& binary) {
  return std::tie(binary.target, binary.compiler, binary.toolkit_version, binary.log,
                  binary.kernels, binary.variables, binary.image);
}
auto stored_fields(Is<StoredBinary> auto& stored) {
  return std::tie(stored.request, stored.binary);
}
auto stored_fields(Is<TuningResult> auto& result) {
  return std::tie(result.subject, result.choice, result.variant, result.nanoseconds);
}

namespace {

constexpr std::string_view binary_format = "kiln entry 1\n";
constexpr std::string_view tuning_format = "kiln tuning 1\n";

StoredBinary read_binary(ByteReader& reader) {
  auto stored = reader.read<StoredBinary>();
  if (stored.binary.kernels.empty()) throw InputError("it has no kernel");
  stored.binary.image_digest = Digest::of(stored.binary.image);
  return stored;
}

}  // namespace

std::string encode_entry(const Entry& entry) {
  const std::string body = std::visit(
      [&](const auto& content) { return ByteWriter::encode(entry.key, content); }, entry.content);
  const bool is_tuning = std::holds_alternative<TuningResult>(entry.content);
  return std::string(is_tuning ? tuning_format : binary_format) +
         ByteWriter::encode(Digest::of(body)) + body;
}

Entry decode_entry(std::string_view bytes) {
  const bool is_tuning = bytes.starts_with("kiln tuning");
  ByteReader reader(after_format_line(bytes, is_tuning ? tuning_format : binary_format));
  const auto checksum = reader.read<Digest>();
  if (checksum != Digest::of(reader.rest())) throw InputError("its checksum is wrong");
  const auto key = reader.read<Key>();
  if (is_tuning) return {key, reader.read<TuningResult>()};
  return {key, read_binary(reader)};
}

}  // namespace kiln
