// Handles that are moved, destroyed in any order, or used while their database closes.

#include <functional>
#include <latch>
#include <thread>

#include "fixture.hpp"

namespace {

using Lifetimes = WithDb;

template <class... Handles>
constexpr bool are_move_only =
    ((std::is_nothrow_move_constructible_v<Handles> && std::is_nothrow_move_assignable_v<Handles> &&
      !std::is_copy_constructible_v<Handles>) &&
     ...);
static_assert(
    are_move_only<neap::Db, neap::Space, neap::View, neap::Batch, neap::Cursor, neap::Snapshot,
                  neap::Transaction, neap::Feed, neap::Pinned, neap::Resources>);

template <class Handle>
concept Lends = requires { std::declval<Handle>().bytes(); } || requires {
  std::declval<Handle>().next();
} || requires { std::declval<Handle>().read(); } || requires { std::declval<Handle>().changes(); };
template <class... Handles>
constexpr bool lend_unless_temporary = ((Lends<Handles &> && !Lends<Handles>) && ...);
static_assert(lend_unless_temporary<neap::Pinned, neap::Cursor, neap::Feed, neap::Batch>);

template <class Handle, class Use>
void expect_only_the_new_owner_works(Handle handle, Use use) {
  Handle owner = std::move(handle);
  EXPECT_FALSE(handle);
  EXPECT_EQ(thrown<neap::InvalidArgument>([&] { return use(handle); }),
            "the handle has been moved from");
  static_cast<void>(use(owner));
  handle = std::move(owner);
  static_cast<void>(use(handle));
}

TEST_F(Lifetimes, AHandleThatWasMovedFromThrows) {
  space.put("k", "v");
  const auto expect = [](auto handle, auto use) {
    expect_only_the_new_owner_works(std::move(handle), use);
  };
  expect(neap::Db(folder / "other"), [](auto &other) { other.close(); });
  expect(db.space("s"), [](auto &other) { other.put("k", "v"); });
  expect(db.space("s"), [](auto &other) { neap::Batch().put(other, "k", "v"); });
  expect(db.space("s"), [](auto &other) { other.set_merge_operator([](auto...) { return ""; }); });
  expect(db.snapshot(), [](auto &snapshot) { return snapshot.sequence(); });
  expect(db.snapshot().view(space), [](auto &view) { return view.name(); });
  expect(space.scan(), [](auto &cursor) { return cursor.begin(); });
  expect(space.scan(), [](auto &cursor) { return cursor.next_many(4); });
  expect(space.get_pinned("k").value(), [](auto &pinned) { return pinned.bytes(); });
  expect(neap::Batch(), [](auto &batch) { return batch.size(); });
  expect(neap::Batch(), [&](auto &batch) { return db.commit(batch); });
  expect(db.transaction(), [&](auto &transaction) { return transaction.get(space, "k"); });
  expect(db.consumer("c"), [](auto &feed) { return feed.read(0s); });
  expect(neap::Resources(1 << 26),
         [&](auto &shared) { return neap::Db(folder / "other", {.resources = &shared}); });
}

TEST_F(Lifetimes, HandlesAndBytesOutliveTheirDatabase) {
  const std::string large(100000, 'v');
  auto feed = db.consumer("c");
  space.put("k", large);
  auto cursor = space.scan();
  const neap::Entry entry = cursor.next().value();
  const neap::FeedEntry change = feed.read().at(0);
  const auto pinned = space.get_pinned("k");
  const auto view = db.snapshot().view(space);
  auto transaction = db.transaction();

  db = neap::Db(folder / "other");
  EXPECT_EQ(entry.value, large);
  EXPECT_EQ(change.value, large);
  EXPECT_EQ(pinned.value().bytes(), large);
  EXPECT_THROW(space.put("k", "v"), neap::Closed);
  EXPECT_THROW(static_cast<void>(view.get("k")), neap::Closed);
  EXPECT_THROW(cursor.next(), neap::Closed);
  EXPECT_THROW(feed.read(), neap::Closed);
  EXPECT_THROW(transaction.commit(), neap::Closed);
  EXPECT_EQ(neap::Db(folder / "db").space_names(), std::vector{"s"s});
}

TEST_F(Lifetimes, LentBytesFollowAMove) {
  space.put("k", "v");
  auto cursor = space.scan();
  const neap::Entry entry = cursor.next_many(1).at(0);
  const neap::Cursor owner = std::move(cursor);
  cursor = space.scan({"z"});
  EXPECT_TRUE(cursor.next_many(1).empty());
  EXPECT_EQ(entry.value, "v");
}

TEST_F(Lifetimes, CloseRacesEveryKindOfCall) {
  for (int round = 0; round < 10; round++) {
    neap::Db racing(folder / "racing",
                    {.durability = neap::Durability::buffered, .on_event = [](auto...) {}});
    neap::Space s = racing.space("s");
    s.set_filter([](auto &candidate) { return neap::Verdict(candidate.value() == "drop"); });
    s.set_merge_operator([](auto, auto, auto operand) { return std::string(operand); });
    const std::string value(1000, 'v');
    s.put("k", value);
    const std::vector<std::function<void()>> calls{
        [&] { s.put("k", value); },
        [&] { s.merge("m", neap::MergeOp::custom, "v"); },
        [&] { EXPECT_EQ(s.get("k"), value); },
        [&] { EXPECT_EQ(s.get_pinned("k")->bytes(), value); },
        [&] { EXPECT_EQ(dump(racing.snapshot().view(s).scan_prefix("k")), "k=" + value + " "); },
        [&] { racing.reclaim(); },
        [&] {
          auto transaction = racing.transaction();
          transaction.put(s, "t", transaction.get(s, "k").value());
          transaction.commit();
        },
    };
    std::latch running(std::ssize(calls));
    std::vector<std::jthread> threads;
    threads.reserve(calls.size() + 1);
    for (const auto &call : calls)
      threads.emplace_back([&] {
        call();
        running.count_down();
        EXPECT_THROW(while (true) call(), neap::Closed);
      });
    running.wait();
    threads.emplace_back([&] { racing.close(); });
    racing.close();
  }
}

TEST_F(Lifetimes, CloseWakesAFeed) {
  auto feed = db.consumer("c");
  const std::jthread reader(
      [&] { EXPECT_THROW(feed.read(std::chrono::hours::max()), neap::Closed); });
  std::this_thread::sleep_for(20ms); // Most often it is waiting by then.
  db.close();
}

TEST_F(Lifetimes, AStopTokenEndsTheWaitOfAFeed) {
  auto feed = db.consumer("c");
  std::latch has_read(1);
  std::string keys;
  std::jthread reader([&](const std::stop_token &stop) {
    keys = feed.read(stop).at(0).key;
    has_read.count_down();
    EXPECT_TRUE(feed.read(stop).empty());
  });
  space.put("first", "");
  has_read.wait();
  reader.request_stop();
  reader.join();
  EXPECT_EQ(keys, "first");

  space.put("second", "");
  EXPECT_EQ(feed.read().at(0).key, "second");
}

} // namespace
