#include "kiln/cache/recorder.hpp"

#include <nlohmann/json.hpp>

#include "kiln/cache/file.hpp"
#include "kiln/core/fail.hpp"
#include "kiln/core/json.hpp"
#include "kiln/core/text.hpp"

namespace kiln {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view id_mark = R"("id":")";

/// JSON strings are UTF-8. Other text, such as a comment in Latin-1, becomes a list of bytes.
Json exact(const std::string& text) {
  try {
    Json string = text;
    (void)string.dump();
    return string;
  } catch (const Json::type_error&) {
    return std::vector<unsigned char>(text.begin(), text.end());
  }
}

Json exact(const std::vector<std::string>& texts) {
  Json list = Json::array();
  for (const std::string& text : texts) list.push_back(exact(text));
  return list;
}

Digest id_of(const Header& header) {
  return DigestBuilder().add(header.name).add(header.digest).finish();
}

/// kiln's own headers go by name, so that a later release builds with its own.
Json describe_source(const Source& source) {
  // A field that is added to Source stops this from compiling, since it must be recorded too.
  const auto& [name, text, headers, external_includes, options, kernels, variables, values, call] =
      source;
  Json fields = {{"name", exact(name)},
                 {"kernels", exact(kernels)},
                 {"values", exact(values)},
                 {"variables", exact(variables)},
                 {"options", exact(options)},
                 {"external_includes", exact(external_includes)},
                 {"builtin_headers", Json::array()},
                 {"headers", Json::array()},
                 {"text", exact(text)}};
  for (const auto& header : headers) {
    if (header->builtin) {
      fields["builtin_headers"].push_back(header->name);
    } else {
      fields["headers"].push_back(id_of(*header).hex());
    }
  }
  return fields;
}

bool could_start_a_line(std::string_view text) {
  return text.starts_with(recording_mark.substr(0, text.size()));
}

}  // namespace

void Recorder::add(const Source& source, const Target& target) {
  if (!source.call.empty()) {
    const auto fields = [&] {
      return Json{{"target", target.name()}, {"call", parse_json(source.call, "Request::call")}};
    };
    return append({{DigestBuilder().add(source.call).add(target.name()).finish(), fields}});
  }
  std::vector<Line> lines;
  for (const auto& header : source.headers) {
    const auto fields = [&] {
      return Json{{"header", {{"name", exact(header->name)}, {"text", exact(header->text)}}}};
    };
    if (!header->builtin) lines.push_back({id_of(*header), fields});
  }
  const auto fields = [&] {
    return Json{{"target", target.name()}, {"source", describe_source(source)}};
  };
  lines.push_back({request_digest(source, target), fields});
  append(lines);
}

void Recorder::add(const Digest& key, const TuningResult& result) {
  const auto fields = [&] {
    return Json{{"tuning",
                 {{"subject", exact(result.subject)},
                  {"choice", exact(result.choice)},
                  {"variant", result.variant},
                  {"nanoseconds", result.nanoseconds}}}};
  };
  append({{key, fields}});
}

void Recorder::append(const std::vector<Line>& lines) {
  const std::scoped_lock lock(mutex_);
  if (ids_.contains(lines.back().id.hex())) return;

  std::error_code reported_by_open;
  create_directories(path_.parent_path(), reported_by_open);
  // O_APPEND alone is not atomic on NFS, and the lock alone is missing on some other file systems.
  File file(path_, O_RDWR | O_CREAT | O_APPEND, Readers::umask);
  file.lock(0, std::chrono::seconds(30));
  catch_up(file);
  for (const auto& [id, fields] : lines) {
    if (ids_.contains(id.hex())) continue;
    Json line = {{"kiln_recording", 1}, {"id", id.hex()}};
    line.update(fields());
    file.write(end_, line.dump() + '\n');
    ids_.insert(id.hex());
  }
}

/// Learns what other processes have added, and leaves the file ready for a new line.
void Recorder::catch_up(const File& file) {
  const std::uint64_t size = file.size();
  if (size < end_) {  // someone has started it afresh
    end_ = 0;
    ids_.clear();
  }
  if (end_ == 0 && !could_start_a_line(trim(normalize_text(file.read(0, 64), path_.string())))) {
    fail("{} exists and is not a recording", path_.string());
  }
  std::string added = file.read(end_, size - end_);
  if (const std::string last = added.substr(added.rfind('\n') + 1); !last.empty()) {
    const std::string ending = std::string(Json::accept(last) ? "" : cut_short_mark) + '\n';
    file.write(size, ending);
    added += ending;
  }
  for (const std::string_view line : split(added, '\n')) {
    const std::size_t at = line.find(id_mark);
    if (at == std::string_view::npos || line.ends_with(cut_short_mark)) continue;
    ids_.emplace(line.substr(at + id_mark.size(), 32));
  }
  end_ += added.size();
}

}  // namespace kiln
