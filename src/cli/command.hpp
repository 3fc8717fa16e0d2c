#pragma once

#include <CLI/App.hpp>
#include <nlohmann/json_fwd.hpp>

namespace kiln::cli {

enum class Exit { done = 0, failed = 1, wrong_usage = 2 };

/// Each adds a subcommand whose callback sets `status`. An exception from it means `failed`.
void add_compile(CLI::App& app, Exit& status);
void add_doctor(CLI::App& app, Exit& status);

/// Prints one object to standard output. Bytes that are not UTF-8 become U+FFFD.
void print_json(const nlohmann::ordered_json& object);

void print_error(std::string_view message);

}  // namespace kiln::cli
