#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kiln {

/// A library opened at run time. It is never closed: vendors' libraries leave threads and exit
/// handlers behind.
class SharedLibrary {
 public:
  /// `file` is a path, or a bare name for the loader to find. Throws UnavailableError.
  static SharedLibrary open(const std::filesystem::path& file);

  /// The library with this bare name, if the process has loaded it already.
  static std::optional<SharedLibrary> if_loaded(const std::string& name);

  /// Throws UnavailableError if the library lacks the symbol.
  void* symbol(const char* name) const;
  void* symbol_or_null(const char* name) const;

  std::filesystem::path path() const;

  /// Differs between any two builds, and is the same for copies: the linker's build id, or a hash
  /// of the file if it has none.
  std::string build_id() const;

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* handle_;
};

/// Where to look for a vendor's library.
struct LibrarySearch {
  std::string what;  ///< "NVRTC"

  /// Paths and bare names, best first.
  std::vector<std::filesystem::path> candidates{};

  /// The same places in words, for people.
  std::vector<std::string> places{};

  /// What to install if it is in none of them.
  std::string advice{};

  /// Opens the first candidate that exists and loads, or throws an UnavailableError that gives the
  /// places, the advice and why any file did not load.
  SharedLibrary open() const;
};

/// A vendor function's result with the function's name, for the error message.
template <class Code>
struct [[nodiscard]] CallResult {
  Code code;
  const char* call;
};

/// A function of a SharedLibrary that returns a status code.
template <class Signature>
class LibraryFunction;

template <class Code, class... Parameters>
class LibraryFunction<Code(Parameters...)> {
 public:
  LibraryFunction(const SharedLibrary& library, const char* name)
      : function_(reinterpret_cast<Code (*)(Parameters...)>(library.symbol(name))), name_(name) {}

  CallResult<Code> operator()(Parameters... arguments) const {
    return {function_(arguments...), name_};
  }

 private:
  Code (*function_)(Parameters...);
  const char* name_;
};

/// Declares a member for one row of a table of functions, in a struct that has a `library`.
#define KILN_DECLARE_LIBRARY_FUNCTION(name, ...) LibraryFunction<__VA_ARGS__> name{library, #name};

}  // namespace kiln
