#include "support/command.hpp"

#include <sys/wait.h>

#include <cstdlib>

#include "kiln/core/files.hpp"
#include "support/testing.hpp"

namespace kiln::test {
namespace {

constexpr int not_found_status = 127;

std::string for_shell(std::string_view word) {
  std::string text = " '";
  for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + "'";
}

}  // namespace

Outcome run_command(const std::vector<std::string>& words, const Environment& variables) {
  const TemporaryFolder folder;
  std::string line = "env";
  for (const auto& [name, value] : variables) line += for_shell((name + '=').append(value));
  for (const std::string& word : words) line += for_shell(word);
  line += " >" + for_shell((folder / "out").string());
  line += " 2>" + for_shell((folder / "err").string());
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = read_file(folder / "out", max_text_bytes),
          .err = read_file(folder / "err", max_text_bytes)};
}

Outcome run_kiln(std::vector<std::string> arguments, const Environment& variables) {
  arguments.insert(arguments.begin(), build_dir() / "kiln");
  return run_command(arguments, variables);
}

std::string output_of_tool(std::vector<std::string> words) {
  for (const auto& prefix : Config::from_environment().fallback_prefixes) {
    if (exists(prefix / "bin" / words[0])) words[0] = prefix / "bin" / words[0];
  }
  const Outcome outcome = run_command(words);
  if (outcome.status == not_found_status) skip(words[0] + " is not installed");
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

std::string disassemble(const std::string& image, const std::string& target) {
  const TemporaryFolder folder;
  const std::string file = folder.write("image", image);
  const bool amd = Target::parse(target).backend() == Backend::hip;
  return output_of_tool({amd ? "llvm-objdump" : "nvdisasm", amd ? "-d" : "--print-code", file});
}

}  // namespace kiln::test
