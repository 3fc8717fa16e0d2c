#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"

namespace kiln::cli {

void print_json(const nlohmann::ordered_json& object) {
  fmt::print("{}\n", object.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
}

void print_error(std::string_view message) { fmt::print(stderr, "kiln: {}\n", message); }

namespace {

Exit run(int argc, char** argv) {
  CLI::App app("Compiles and caches GPU kernels.", "kiln");
  app.set_version_flag("--version", "kiln " KILN_VERSION);
  app.require_subcommand(1);

  Exit status = Exit::done;
  add_compile(app, status);
  add_doctor(app, status);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::done : Exit::wrong_usage;
  } catch (const std::exception& error) {
    print_error(error.what());
    return Exit::failed;
  }
  if (std::fflush(stdout) != 0) {
    print_error("cannot write to standard output");
    return Exit::failed;
  }
  return status;
}

}  // namespace
}  // namespace kiln::cli

int main(int argc, char** argv) { return static_cast<int>(kiln::cli::run(argc, argv)); }
