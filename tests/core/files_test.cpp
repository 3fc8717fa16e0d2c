#include "kiln/core/files.hpp"

#include "kiln/core/digest.hpp"
#include "kiln/core/text.hpp"
#include "support/testing.hpp"

namespace kiln::test {
namespace {

TEST_CASE("text files read alike however they were saved") {
  const TemporaryFolder folder;
  for (const char* saved : {"a\n\nb\n", "a\r\n\r\nb\r\n", "a\r\rb\r", "\357\273\277a\r\n\nb\n"}) {
    CHECK(read_text_file(folder.write("text", saved)) == "a\n\nb\n");
  }
  check_error([&] { read_text_file(folder.write("wide.cu", {"a\0b\0", 4})); },
              {"wide.cu", "UTF-16"});
}

TEST_CASE("a file that cannot be read is an error with its path and the cause") {
  const TemporaryFolder folder;
  check_error([&] { read_text_file(folder / "absent"); }, {"absent", "No such file"});
  check_error([&] { read_text_file(folder.path()); }, {"Is a directory"});
  check_error([] { read_file("/dev/zero", 1 << 20); }, {"/dev/zero", "limit of 1 MiB"});
}

TEST_CASE("publishing replaces a file whole, and a failure leaves nothing behind") {
  using std::filesystem::perms;
  const TemporaryFolder folder;
  const auto file = folder.write("file", "the old, longer text");
  publish_file(file, "new", Readers::owner);
  CHECK(read_text_file(file) == "new");
  CHECK(status(file).permissions() == (perms::owner_read | perms::owner_write));

  folder.write("taken/inside", "kept");
  check_error([&] { publish_file(folder / "taken", "new", Readers::owner); }, {"cannot write"});
  CHECK(children_named(folder.path(), "") == std::vector{folder / "taken", file});
}

TEST_CASE("a digest is XXH3-128, and keeps fields apart") {
  CHECK(Digest::of("").hex() == "99aa06d3014798d86001c324468d497f");  // xxHash's own test vector
  CHECK(DigestBuilder().add("ab").add("c").finish() != DigestBuilder().add("a").add("bc").finish());
}

TEST_CASE("a missing library is an error with the places, and why a file did not load") {
  const TemporaryFolder folder;
  const LibrarySearch search{.what = "Thing",
                             .candidates = {folder / "absent.so", folder.write("bad.so", "text")},
                             .places = {"here", "there"},
                             .advice = "Install it."};
  check_error<UnavailableError>([&] { search.open(); }, {"Thing was not found", "here\n  there",
                                                         "Did not load", "bad.so", "Install it."});
  const auto libm = SharedLibrary::open("libm.so.6");
  check_error<UnavailableError>([&] { libm.symbol("absent"); }, {"libm", "no function absent"});
  CHECK(libm.build_id() != SharedLibrary::open("libc.so.6").build_id());
}

}  // namespace
}  // namespace kiln::test
