// The forms of calls, and the exceptions, that the shared suite does not reach.

#include <algorithm>
#include <array>
#include <ranges>
#include <set>
#include <thread>

#include "fixture.hpp"

namespace {

const char *library_version = NEAP_VERSION;

} // namespace

extern "C" const char *__wrap_neap_version() { // NOLINT(bugprone-reserved-identifier)
  return library_version;
}

// GCC has no header for this.
extern "C" int __sanitizer_install_malloc_and_free_hooks( // NOLINT(bugprone-reserved-identifier)
    void (*)(const volatile void *, std::size_t), void (*)(const volatile void *));

namespace {

using Calls = WithDb;
using Values = std::vector<std::optional<std::string>>;

template <class Keys>
concept Gettable = requires(neap::View view, Keys keys) { view.get_many(keys); };

// Keys that would be gone by the time of the read.
static_assert(!Gettable<std::ranges::istream_view<std::string>>);
static_assert(!Gettable<decltype(std::views::iota(0, 3) |
                                 std::views::transform([](int i) { return std::to_string(i); }))>);
static_assert(Gettable<std::vector<std::string>>);

static_assert(std::ranges::input_range<neap::Cursor>);
static_assert(neap::Expiry(1us) == 1ms && neap::Expiry(1.5s) == 1500ms);
static_assert(neap::Expiry(-1h) == 0ms);
static_assert(neap::Expiry(std::chrono::hours::max()) == std::chrono::milliseconds::max());

TEST_F(Calls, ALibraryOfAnotherVersionIsRefused) {
  const auto open = [&] { return neap::Db(folder / "other"); };
  for (const char *version : {"0.0.9", "999.999.0"}) {
    library_version = version;
    EXPECT_EQ(thrown<neap::Unsupported>(open), "this program was built for Neap " NEAP_VERSION
                                               ", and cannot use libneap "s +
                                                   version);
  }
  const std::string newer = std::to_string(std::stoi(NEAP_VERSION)) + ".999.0";
  library_version = newer.c_str();
  EXPECT_NO_THROW(open());
  library_version = NEAP_VERSION;
}

TEST_F(Calls, EachFailureHasItsTypeAndNamesItsCause) {
  EXPECT_THROW(neap::Db(folder / "db"), neap::Locked);
  EXPECT_THROW(neap::Db(folder / "none", {.create = false}), neap::NotFound);
  EXPECT_EQ(thrown<neap::NotFound>([&] { return db.space("t", {.create = false}); }),
            "there is no space \"t\"");
  EXPECT_NE(
      thrown<neap::InvalidArgument>([&] { space.put(std::string(65536, 'k'), ""); }).find("65535"),
      std::string::npos);
  EXPECT_THROW(static_cast<void>(db.space("t", {.ttl = -1s})), neap::InvalidArgument);

  neap::Batch batch;
  batch.require(space, "k", "v");
  batch.put(space, "k", "w");
  EXPECT_THROW(db.commit(batch), neap::Conflict);
  EXPECT_EQ(db.try_commit(batch), std::nullopt);

  EXPECT_TRUE(db.drop_space("s"));
  EXPECT_THROW(space.clear(), neap::SpaceDropped);
  db.close();
  neap::Db reader(folder / "db", {.read_only = true});
  EXPECT_THROW(static_cast<void>(reader.consumer("c")), neap::ReadOnly);
}

TEST_F(Calls, ANameWithANulIsNotCutShort) {
  EXPECT_THROW(db.drop_space("s\0t"sv), neap::InvalidArgument);
  EXPECT_THROW(neap::Db(folder / "a\0b"sv), neap::InvalidArgument);
  EXPECT_EQ(db.space_names(), std::vector{"s"s});
}

TEST_F(Calls, GetReusesAString) {
  std::string value;
  for (const std::size_t size : {0U, 15U, 16U, 4096U, 4097U, 100000U, 3U, 5000U, 0U, 1U}) {
    const std::string stored(size, static_cast<char>('a' + size % 26));
    space.put("k", stored);
    ASSERT_TRUE(space.get("k", value));
    EXPECT_FALSE(space.get("missing", value));
    EXPECT_THROW(static_cast<void>(space.get(std::string(65536, 'k'), value)), neap::Error);
    EXPECT_EQ(value, stored);
    EXPECT_EQ(space.get("k"), stored);
  }
}

TEST_F(Calls, GetMayReplaceItsOwnKey) {
  std::string link(20, 'k');
  const std::string next(1000, 'n');
  space.put(link, next);
  ASSERT_TRUE(space.get(link, link));
  EXPECT_EQ(link, next);
}

TEST_F(Calls, GetFillsABufferOnlyIfTheValueFits) {
  space.put("k", "12345");
  std::string buffer = "......";
  EXPECT_EQ(space.get_into("k", std::span(buffer).first(4)), 5U);
  EXPECT_EQ(space.get_into("missing", buffer), std::nullopt);
  EXPECT_EQ(buffer, "......");
  EXPECT_EQ(space.get_into("k", std::span(buffer).first(5)), 5U);
  EXPECT_EQ(buffer, "12345.");
}

TEST_F(Calls, HotReadsDoNotAllocate) {
  static thread_local std::size_t allocations = 0;
  ASSERT_NE(
      __sanitizer_install_malloc_and_free_hooks(
          [](const volatile void *, std::size_t) { allocations++; }, [](const volatile void *) {}),
      0);
  space.put("k", std::string(1024, 'v'));
  std::string value;
  ASSERT_TRUE(space.get("k", value));
  const std::size_t warm = allocations;
  EXPECT_GT(warm, 0U);
  EXPECT_TRUE(space.get("k", value));
  EXPECT_TRUE(space.get_into("k", value));
  EXPECT_FALSE(space.get("missing"));
  EXPECT_EQ(allocations, warm);
}

TEST_F(Calls, ReadsThatNeedSeveralTriesSeeOneMoment) {
  const std::jthread writer([&](const std::stop_token &stop) {
    for (std::size_t i = 0; !stop.stop_requested(); i++) {
      const std::string value(5000 * (1 + i % 4), static_cast<char>('1' + i % 4));
      neap::Batch batch;
      batch.put(space, "a", value);
      batch.put(space, "b", value);
      db.commit(batch);
    }
  });
  const auto is_whole = [](const std::string &value) {
    return value == std::string(5000 * static_cast<std::size_t>(value.at(0) - '0'), value.at(0));
  };
  while (!space.contains("a"))
    std::this_thread::yield();
  for (int i = 0; i < 2000; i++) {
    const Values values = space.get_many({"a", "b"});
    ASSERT_TRUE(values[0] == values[1]);
    ASSERT_TRUE(is_whole(space.get("a").value()));
    ASSERT_TRUE(is_whole(space.get_part("a", 0).value()));
  }
}

TEST_F(Calls, ManyKeysComeFromAnyRange) {
  space.put("a", "1");
  space.put("c", "");
  const Values expected{"1", std::nullopt, ""};
  EXPECT_EQ(space.get_many({"a", "b", "c"}), expected);
  EXPECT_EQ(space.get_many(std::set{"c"s, "b"s, "a"s}), expected);
  EXPECT_EQ(space.get_many(std::array{"a", "b", "c"}), expected);
  EXPECT_EQ(space.get_many({}), Values{});
  const auto is_wanted = [](std::string_view key) { return key != "x"; };
  EXPECT_EQ(space.get_many(std::array{"a", "x", "b", "c"} | std::views::filter(is_wanted)),
            expected);
}

TEST_F(Calls, ACursorWorksWithAlgorithmsAndInPages) {
  space.put("a", "1");
  space.put("b", "2");
  space.put("c", std::string(100000, 'v'));
  space.put("d", "4");
  auto cursor = space.scan();
  EXPECT_EQ(std::ranges::find(cursor, "2", &neap::Entry::value)->key, "b");
  EXPECT_EQ(std::ranges::distance(cursor), 2);

  cursor = space.scan();
  std::string pages;
  for (int i = 0; i < 4; i++) {
    for (const auto [key, value] : cursor.next_many(3))
      pages.append(key).append(std::to_string(value.size()));
    pages += '|';
  }
  EXPECT_EQ(pages, "a1b1|c100000|d1||");
  EXPECT_THROW(cursor.next_many(0), neap::InvalidArgument);
}

TEST_F(Calls, ChangesAreCopiedFromABatchOrAFeed) {
  auto feed = db.consumer("c");
  neap::Batch batch;
  for (const char *key : {"a", "b", "c", "y", "z"})
    batch.put(space, key, key, 1h);
  batch.erase(space, "a");
  batch.erase_range(space, "b", "c");
  batch.erase_from(space, "z");
  batch.merge(space, "c", neap::MergeOp::append, "+");
  db.commit(batch);

  const auto expect_copy = [&](const char *name, const auto &changes) {
    const neap::Space target = db.space(name);
    neap::Batch copy;
    copy.add(target, changes);
    db.commit(copy);
    EXPECT_EQ(dump(target.scan()), "c=c+ y=y ");
    EXPECT_TRUE(target.expiry("y").value().deadline());
  };
  expect_copy("from a feed", feed.read());
  expect_copy("from a batch", batch.changes());

  auto transaction = db.transaction();
  transaction.add(space, {{.kind = neap::ChangeKind::erase, .key = "c"},
                          {.kind = neap::ChangeKind::put, .key = "d", .value = "4"}});
  transaction.commit();
  EXPECT_EQ(dump(space.scan()), "d=4 y=y ");
  EXPECT_THROW(batch.add(space, {{.kind = neap::ChangeKind::erase_range}}), neap::InvalidArgument);
}

TEST_F(Calls, CountersAreLittleEndian) {
  EXPECT_EQ(neap::encode_u64(0x80ff), "\xff\x80\0\0\0\0\0\0"s);
  space.merge("n", neap::MergeOp::add, neap::encode_u64(255));
  const neap::Pinned sum = space.merge_and_get("n", neap::MergeOp::add, neap::encode_u64(-256ULL));
  EXPECT_EQ(neap::decode_u64(sum.bytes()), UINT64_MAX);
  EXPECT_THROW(static_cast<void>(neap::decode_u64("short")), neap::InvalidArgument);
}

} // namespace
