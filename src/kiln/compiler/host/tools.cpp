#include "kiln/compiler/host/tools.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <limits>

#include "kiln/core/fail.hpp"
#include "kiln/core/files.hpp"

namespace kiln::host {
namespace {

namespace fs = std::filesystem;

constexpr const char* output_file = "output";

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(std::vector<std::string> words, std::vector<std::string> variables,
            const fs::path& folder) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output_file,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
  ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = ::posix_spawn(&child, words[0].c_str(), &actions, nullptr,
                                  null_terminated(words).data(), null_terminated(variables).data());
  ::posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) fail_with_errno("run", words[0]);
  return child;
}

}  // namespace

WorkFolder::WorkFolder() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error) fail("there is no folder for temporary files; check TMPDIR: {}", error.message());
  std::string pattern = absolute(parent) / "kiln-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) fail_with_errno("create", pattern);
  path_ = pattern;
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void WorkFolder::write(const fs::path& name, std::string_view bytes) const {
  create_private_folders((path_ / name).parent_path());
  publish_file(path_ / name, bytes, Readers::owner);
}

std::string WorkFolder::read(const fs::path& name) const {
  return read_file(path_ / name, std::numeric_limits<std::size_t>::max());
}

Tool::Tool(const std::vector<fs::path>& names, const Config& config, std::string_view advice) {
  std::vector<std::string> folders(config.program_path.begin(), config.program_path.end());
  path_variable_ = fmt::format("PATH={}", fmt::join(folders, ":"));
  for (const fs::path& name : names) {
    for (const std::string& folder :
         name.has_parent_path() ? std::vector<std::string>(1) : folders) {
      path_ = absolute(folder / name);
      if (::access(path_.c_str(), X_OK) == 0) return;
    }
  }
  fail<UnavailableError>("{} was not found. Looked in:\n  {}\n{}", names.front().string(),
                         fmt::join(folders, "\n  "), advice);
}

Tool::Outcome Tool::run(std::vector<std::string> arguments, const WorkFolder& folder) const {
  arguments.insert(arguments.begin(), path_);
  const pid_t child = spawn(std::move(arguments),
                            {path_variable_, "TMPDIR=" + folder.path().string()}, folder.path());
  // A program that ignores SIGCHLD gets no status. A failure then shows as a missing file.
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return {.succeeded = status == 0, .output = folder.read(output_file)};
}

}  // namespace kiln::host
