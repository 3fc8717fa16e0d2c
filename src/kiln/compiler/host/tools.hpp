#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/core/config.hpp"

namespace kiln::host {

/// A private folder for the files of one job, which goes when the job ends.
class WorkFolder {
 public:
  WorkFolder();
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder();

  const std::filesystem::path& path() const { return path_; }

  void write(const std::filesystem::path& name, std::string_view bytes) const;
  std::string read(const std::filesystem::path& name) const;

 private:
  std::filesystem::path path_;
};

/// One of the host's programs.
class Tool {
 public:
  struct Outcome {
    bool succeeded;
    std::string output;  ///< both streams
  };

  /// The first of `names` that is a path to a program, or a program on PATH. Throws
  /// UnavailableError, which ends with `advice`.
  Tool(const std::vector<std::filesystem::path>& names, const Config& config,
       std::string_view advice);

  const std::filesystem::path& path() const { return path_; }

  /// It sees PATH but no other variable of this process, since no cache key would cover them.
  Outcome run(std::vector<std::string> arguments, const WorkFolder& folder) const;

 private:
  std::filesystem::path path_;
  std::string path_variable_;
};

}  // namespace kiln::host
