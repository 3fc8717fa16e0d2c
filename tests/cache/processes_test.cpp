#include <fstream>
#include <random>
#include <thread>

#include "cache/fixture.hpp"
#include "kiln/cache/inventory.hpp"
#include "kiln/core/text.hpp"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;

std::vector<Child> start(int count, const std::function<bool(int rank)>& body) {
  std::vector<Child> children;
  children.reserve(count);
  for (int rank = 0; rank < count; ++rank) children.emplace_back([&] { return body(rank); });
  return children;
}

struct Ranks : CacheFixture {
  bool is_served_right(int number) const {
    const Source source = source_number(number);
    return store().get(source, sm_90).binary->image == compiler.image_for(source);
  }
};

TEST_CASE_METHOD(Ranks, "32 processes that ask for one cold key compile it once") {
  compiler.before_compile = [&] {
    std::ofstream(folder / "compiles", std::ios::app) << 'x';
    std::this_thread::sleep_for(300ms);
  };
  for (const Child& child : start(32, [&](int) { return is_served_right(0); })) {
    CHECK(child.succeeds());
  }
  CHECK(read_text_file(folder / "compiles") == "x");
}

TEST_CASE_METHOD(Ranks, "the holder of a lock delays only its own key, and only while it lives") {
  const Child holder([&] {
    compiler.before_compile = [&] {
      folder.write("holding", "");
      ::pause();
    };
    return is_served_right(0);
  });
  while (!exists(folder / "holding")) std::this_thread::sleep_for(1ms);

  const std::vector<Child> waiters = start(4, [&](int) { return is_served_right(0); });
  CHECK(Child([&] { return is_served_right(1); }).succeeds());
  CHECK_FALSE(exists(file_of(0)));
  CHECK(holder.kill());
  for (const Child& waiter : waiters) CHECK(waiter.succeeds());
}

TEST_CASE_METHOD(Ranks, "a process that is forked during a compile does not keep the lock") {
  std::optional<Child> forked;
  compiler.before_compile = [&] { forked.emplace([] { return ::pause() == 0; }); };
  origin_of(0);
  compiler.before_compile = [] {};
  remove(file_of(0));
  CHECK(Child([&] { return is_served_right(0); }).succeeds());
  CHECK(forked->kill());
}

TEST_CASE_METHOD(Ranks, "with two writers on one key, a reader gets all of one writer's entry") {
  const DiskCache disk(config.cache_dir, config.cache_limit);
  const auto entry_from = [&](char writer) {
    const Binary binary{
        .image = std::string(100'000, writer), .log = {writer}, .kernels = {{"k", "k"}}};
    return Entry{key_of(0), StoredBinary{.request = {}, .binary = binary}};
  };
  disk.store(entry_from('a'));
  const std::vector<Child> writers = start(2, [&](int rank) -> bool {
    for (;;) disk.store(entry_from("ab"[rank]));
  });
  std::string last = "a";
  for (int changes = 0; changes < 20;) {
    const std::optional<Entry> entry = disk.find(key_of(0));
    REQUIRE(entry);
    const Binary& binary = std::get<StoredBinary>(entry->content).binary;
    REQUIRE((binary.image == std::string(100'000, binary.log.at(0))));
    changes += std::exchange(last, binary.log) != binary.log ? 1 : 0;
  }
  for (const Child& writer : writers) CHECK(writer.kill());
}

TEST_CASE_METHOD(Ranks, "200 kills at random moments leave no bad entry and no one waiting") {
  // Three of the eight fit, so the victims are always compiling, writing, reading or evicting.
  constexpr int keys = 8;
  compiler.image_bytes = 100'000;
  config.cache_limit = 350'000;
  std::mt19937 random(7);
  const auto work = [&] {
    while (is_served_right(static_cast<int>(random() % keys))) continue;
    return false;
  };

  std::vector<Child> victims = start(4, [&](int) { return work(); });
  for (int kills = 0; kills < 200; ++kills) {
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 10'000));
    Child& victim = victims[random() % victims.size()];
    CHECK(victim.kill());
    victim = Child(work);
  }
  for (const Child& victim : victims) CHECK(victim.kill());

  for_each_holding(cache(), [](const Holding& holding) { CHECK(holding.damage.empty()); });
  for (const Child& child : start(keys, [&](int key) { return is_served_right(key); })) {
    CHECK(child.succeeds());
  }
}

TEST_CASE_METHOD(Ranks, "processes that record to one file log each request once") {
  config.record = folder / "new folder/run.jsonl";
  const auto ask_for_all = [&](int rank) {
    for (int i = 0; i < 20; ++i) origin_of((i + rank * 3) % 20);
    return true;
  };
  for (const Child& child : start(8, ask_for_all)) CHECK(child.succeeds());

  const std::string recording = read_text_file(config.record);
  CHECK(std::ranges::count(recording, '\n') == 20);
  for (int i = 0; i < 20; ++i) CHECK(contains(recording, key_of(i).request.hex()));
}

}  // namespace
}  // namespace kiln::test
