#pragma once

#include <CLI/App.hpp>
#include <string>
#include <vector>

#include "kiln/source/request.hpp"

namespace kiln::cli {

/// `FILE --kernel NAME --arch A [--set HOLE=TEXT]... [-I DIR]... [--option=OPTION]...`
struct RequestOptions {
  std::string file;
  std::string kernel;
  std::string arch = "native";
  std::vector<std::string> assignments;
  std::vector<std::string> include_dirs;
  std::vector<std::string> options;

  void add_to(CLI::App& command);
  Request request() const;
};

}  // namespace kiln::cli
