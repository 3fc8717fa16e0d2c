#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace kiln {

/// The base of every exception that kiln throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Something that the caller passed is wrong: a template, value, argument, tensor or file.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A compiler, driver or device is missing. The message says what to install.
class UnavailableError : public Error {
 public:
  using Error::Error;
};

/// No bundle or cache holds the kernel, and KILN_ON_MISS=fail forbids compiling it.
class MissError : public Error {
 public:
  using Error::Error;
};

/// The compiler rejected the source. The message ends with the log.
class CompileError : public Error {
 public:
  CompileError(const std::string& summary, std::string log, std::vector<std::string> options)
      : Error(summary + ":\n" + log), log_(std::move(log)), options_(std::move(options)) {}

  const std::string& log() const { return log_; }
  const std::vector<std::string>& options() const { return options_; }

 private:
  std::string log_;
  std::vector<std::string> options_;
};

/// A call into a vendor's driver or compiler library failed.
class VendorError : public Error {
 public:
  struct Details {
    std::string call;      ///< "cuLaunchKernel"
    std::string code;      ///< "CUDA_ERROR_INVALID_VALUE"
    std::string text{};    ///< the vendor's description of the code
    std::string kernel{};  ///< empty if the call concerns no kernel
  };

  explicit VendorError(Details details);

  const Details& details() const { return details_; }

 private:
  Details details_;
};

}  // namespace kiln
