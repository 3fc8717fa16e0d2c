#include "support/testing.hpp"

#include <cstdlib>

#include "kiln/compiler/compiler.hpp"
#include "kiln/core/files.hpp"
#include "kiln/core/text.hpp"

namespace kiln::test {

namespace fs = std::filesystem;

fs::path build_dir() {
  fs::path folder = fs::canonical("/proc/self/exe");
  while (folder.has_relative_path() && folder.filename() != "tests") folder = folder.parent_path();
  return folder.parent_path();
}

Config config_with_cache(const fs::path& folder) {
  Config config = Config::from_environment();
  config.cache_dir = folder;
  return config;
}

Jit jit_for(std::string_view target) try {
  Jit made(
      {.target = std::string(target), .config = config_with_cache(build_dir() / "test-cache")});
  open_compiler(made.target().backend(), made.config());
  return made;
} catch (const UnavailableError& error) {
  skip(error.what());
}

Jit& jit() {
  const char* target = std::getenv("KILN_TEST_TARGET");
  static Jit shared = jit_for(target != nullptr ? target : "native");
  return shared;
}

SharedLibrary load_stand_in(const std::string& name) {
  const fs::path file = build_dir() / "tests/stand_ins" / name;
  if (!exists(file)) skip("the stand-in for " + name + " needs the vendor's headers to build");
  const auto loaded = SharedLibrary::if_loaded(name);
  if (loaded && loaded->path() != file) skip("this process has loaded the real " + name);
  return SharedLibrary::open(file);
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::temp_directory_path() / "kiln tést XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) fail_with_errno("create", pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TemporaryFolder::write(std::string_view name, std::string_view bytes) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  publish_file(file, bytes, Readers::umask);
  return file;
}

int count_in(std::string_view text, std::string_view part) {
  int found = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; ++at) ++found;
  return found;
}

void check_contains(std::string_view text, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    INFO("looking for: " << part << "\nin: " << text);
    CHECK(contains(text, part));
  }
}

}  // namespace kiln::test
