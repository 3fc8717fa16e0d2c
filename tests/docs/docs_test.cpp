#include <regex>

#include "kiln/core/files.hpp"
#include "kiln/core/text.hpp"
#include "support/testing.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

std::string without_blanks(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

std::vector<fs::path> pages() {
  std::vector<fs::path> found = {"README.md"};
  found.insert(found.end(), fs::directory_iterator("docs"), {});
  std::erase_if(found, [](const fs::path& path) { return path.extension() != ".md"; });
  return found;
}

std::string all_compiled_code() {
  std::string code;
  for (const char* folder : {"examples", "tests"}) {
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(folder)) {
      const fs::path kind = file.path().extension();
      if (kind == ".c" || kind == ".cpp" || kind == ".cu") code += read_text_file(file);
    }
  }
  return without_blanks(code);
}

}  // namespace

TEST_CASE("each C and C++ sample is an excerpt of code that the tests compile") {
  const std::string code = all_compiled_code();
  for (const fs::path& page : pages()) {
    const std::string text = read_text_file(page);
    for (const std::string_view fence : {"```c\n", "```cpp\n"}) {
      for (std::size_t at = 0; (at = text.find(fence, at)) != std::string::npos;) {
        at += fence.size();
        const std::string sample = text.substr(at, text.find("```", at) - at);
        CAPTURE(page, sample);
        CHECK(contains(code, without_blanks(sample)));
      }
    }
  }
}

TEST_CASE("each link leads to a file") {
  const std::regex link(R"(\]\(([^#):]+)[#)])");
  for (const fs::path& page : pages()) {
    const std::string text = read_text_file(page);
    for (std::sregex_iterator each(text.begin(), text.end(), link), end; each != end; ++each) {
      CAPTURE(page, each->str());
      CHECK(exists(page.parent_path() / each->str(1)));
    }
  }
}

}  // namespace kiln::test
