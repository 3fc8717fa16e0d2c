#include "kiln/cache/entry.hpp"

#include <nlohmann/json.hpp>

namespace kiln {
namespace {

using nlohmann::json;

constexpr std::string_view magic = "kiln entry 1\n";
constexpr std::size_t checksum_size = 32;

json encode_kernel(const KernelSymbol& kernel) {
  json encoded = {
      {"name", kernel.name}, {"lowered", kernel.lowered}, {"parameters", json::array()}};
  for (const Parameter& parameter : kernel.parameters) {
    encoded["parameters"].push_back({{"type", parameter.type.code}, {"name", parameter.name}});
  }
  if (const auto& used = kernel.resources) {
    encoded["resources"] = {used->registers, used->spill_bytes, used->local_bytes,
                            used->shared_bytes};
  }
  return encoded;
}

KernelSymbol decode_kernel(const json& encoded) {
  KernelSymbol kernel{.name = encoded.at("name"), .lowered = encoded.at("lowered")};
  for (const json& parameter : encoded.at("parameters")) {
    kernel.parameters.push_back({.type = {parameter.at("type")}, .name = parameter.at("name")});
  }
  if (const auto used = encoded.find("resources"); used != encoded.end()) {
    kernel.resources = Resources{used->at(0), used->at(1), used->at(2), used->at(3)};
  }
  return kernel;
}

Binary decode_binary(const json& body) {
  const auto& image = body.at("image").get_binary();
  Binary binary{.image = std::string(image.begin(), image.end()),
                .target = body.at("target"),
                .compiler = body.at("compiler"),
                .toolkit_version = body.at("toolkit_version"),
                .log = body.at("log")};
  binary.image_digest = Digest::of(binary.image);
  for (const json& kernel : body.at("kernels")) binary.kernels.push_back(decode_kernel(kernel));
  for (const json& variable : body.at("variables")) {
    binary.variables.push_back({.name = variable.at("name"), .lowered = variable.at("lowered")});
  }
  return binary;
}

std::string spell(const Key& key) { return key.request.hex() + key.compiler.hex(); }

}  // namespace

std::string encode_entry(const Key& key, const Binary& binary) {
  json body = {{"key", spell(key)},
               {"image", json::binary({binary.image.begin(), binary.image.end()})},
               {"target", binary.target},
               {"compiler", binary.compiler},
               {"toolkit_version", binary.toolkit_version},
               {"log", binary.log},
               {"kernels", json::array()},
               {"variables", json::array()}};
  for (const KernelSymbol& kernel : binary.kernels)
    body["kernels"].push_back(encode_kernel(kernel));
  for (const VariableSymbol& variable : binary.variables) {
    body["variables"].push_back({{"name", variable.name}, {"lowered", variable.lowered}});
  }
  std::string packed;
  json::to_msgpack(body, packed);
  return std::string(magic) + Digest::of(packed).hex() + packed;
}

std::optional<Binary> decode_entry(std::string_view bytes, const Key& key) {
  if (!bytes.starts_with(magic) || bytes.size() < magic.size() + checksum_size) return std::nullopt;
  const std::string_view packed = bytes.substr(magic.size() + checksum_size);
  if (bytes.substr(magic.size(), checksum_size) != Digest::of(packed).hex()) return std::nullopt;
  try {
    const json body = json::from_msgpack(packed);
    if (body.at("key") != spell(key)) return std::nullopt;
    return decode_binary(body);
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

}  // namespace kiln
