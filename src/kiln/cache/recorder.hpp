#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/cache/entry.hpp"

namespace kiln {

class File;

/// How every line of a recording starts, whatever its version.
constexpr std::string_view recording_mark = R"({"kiln_recording":)";

/// Ends a line whose writer was killed or ran out of space. Readers pass over it.
constexpr std::string_view cut_short_mark = " (cut short)";

/// Appends each distinct request to a file of JSON lines, which many processes may share.
/// workflow/recording.cpp reads it, and docs/caching.md gives the format.
class Recorder {
 public:
  explicit Recorder(const std::filesystem::path& path) : path_(absolute(path)) {}

  /// Both throw InputError if the file is not writable, or holds something else.
  void add(const Source& source, const Target& target);
  void add(const Digest& key, const TuningResult& result);

 private:
  struct Line {
    Digest id;
    std::function<nlohmann::ordered_json()> fields;
  };

  /// The last line is the request. Those before it are what it refers to.
  void append(const std::vector<Line>& lines);
  void catch_up(const File& file);

  std::filesystem::path path_;
  std::mutex mutex_;
  std::set<std::string, std::less<>> ids_;  ///< of the lines before `end_`
  std::uint64_t end_ = 0;
};

}  // namespace kiln
