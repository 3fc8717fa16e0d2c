#pragma once

#include <map>
#include <string>
#include <vector>

namespace kiln::test {

struct Outcome {
  int status;  ///< 128 plus the number, for a signal
  std::string out;
  std::string err;
};

using Environment = std::map<std::string, std::string>;

/// Runs a program to its end, with these variables added to the environment.
Outcome run_command(const std::vector<std::string>& words, const Environment& variables = {});

/// Runs `build/kiln`.
Outcome run_kiln(std::vector<std::string> arguments, const Environment& variables = {});

/// What a tool prints. It must succeed, but the case is skipped if the tool is missing.
std::string output_of_tool(std::vector<std::string> words);

/// The machine code of a cubin or an AMD code object as text. Skips the case if the tool is
/// missing.
std::string disassemble(const std::string& image, const std::string& target);

}  // namespace kiln::test
