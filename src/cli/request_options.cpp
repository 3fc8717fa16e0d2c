#include "cli/request_options.hpp"

#include <CLI/CLI.hpp>

#include "kiln/core/fail.hpp"

namespace kiln::cli {

void RequestOptions::add_to(CLI::App& command) {
  const auto repeated = [&](const char* name, auto& values, const char* help) {
    return command.add_option(name, values, help)->allow_extra_args(false);
  };
  command.add_option("file", file, "The template")->required();
  command.add_option("-k,--kernel", kernel, "A name or name expression")->required();
  command.add_option("--arch", arch, "sm_90, compute_90, gfx942, sim, ...")->capture_default_str();
  repeated("--set", assignments, "Code for a hole")
      ->type_name("HOLE=TEXT")
      ->check([](const std::string& text) {
        return text.find('=') == std::string::npos ? "'" + text + "' is not HOLE=TEXT" : "";
      });
  repeated("-I,--include-dir", include_dirs, "A folder of headers")->type_name("DIR");
  repeated("--option", options, "An option for the compiler, as in --option=-DNDEBUG");
}

Request RequestOptions::request() const {
  Values values;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    const std::string hole = assignment.substr(0, equals);
    if (!values.emplace(hole, assignment.substr(equals + 1)).second) {
      fail("--set gives '{}' twice", hole);
    }
  }
  return {.source = Template::from_file(file),
          .name = kernel,
          .values = std::move(values),
          .options = options,
          .include_dirs = {include_dirs.begin(), include_dirs.end()}};
}

}  // namespace kiln::cli
