#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "kiln/core/digest.hpp"
#include "kiln/core/error.hpp"

// The encoding of entries and bundles. An integer is 8 bytes, least significant first. A string,
// list or optional is its size, then its contents. A struct is the members that `stored_fields`
// ties, so one list serves for both writing and reading.

namespace kiln {

template <class T, class Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

auto stored_fields(Is<Digest> auto& digest) { return std::tie(digest.high, digest.low); }

class ByteWriter {
 public:
  template <class... Values>
  static std::string encode(const Values&... values) {
    ByteWriter writer;
    (writer.put(values), ...);
    return std::move(writer.bytes_);
  }

 private:
  template <std::integral T>
  void put(const T& number) {
    for (int shift = 0; shift < 64; shift += 8) {
      bytes_ += static_cast<char>(static_cast<std::uint64_t>(number) >> shift);
    }
  }

  void put(const std::string& text) {
    put(text.size());
    bytes_ += text;
  }

  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }

  template <class T>
  void put(const std::optional<T>& item) {
    put(item.has_value());
    if (item) put(*item);
  }

  template <class T>
  void put(const T& record) {
    std::apply([&](const auto&... field) { (put(field), ...); }, stored_fields(record));
  }

  std::string bytes_;
};

/// Throws InputError if the bytes end early. No size in them makes it allocate ahead.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  T read() {
    T value{};
    get(value);
    return value;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) throw InputError("it is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <std::integral T>
  void get(T& number) {
    std::uint64_t bits = 0;
    for (const unsigned char byte : take(8)) bits = bits >> 8 | std::uint64_t{byte} << 56;
    number = static_cast<T>(bits);
  }

  void get(std::string& text) { text = take(read<std::uint64_t>()); }

  template <class T>
  void get(std::vector<T>& items) {
    for (auto left = read<std::uint64_t>(); left > 0; --left) items.push_back(read<T>());
  }

  template <class T>
  void get(std::optional<T>& item) {
    if (read<bool>()) item = read<T>();
  }

  template <class T>
  void get(T& record) {
    std::apply([&](auto&... field) { (get(field), ...); }, stored_fields(record));
  }

  std::string_view rest_;
};

/// Files start with a line such as "kiln entry 1". Returns what follows it, and throws InputError
/// for another format or version.
std::string_view after_format_line(std::string_view bytes, std::string_view line);

}  // namespace kiln
