// Callbacks that throw, misbehave, or own something.

#include <atomic>
#include <future>
#include <memory>
#include <thread>

#include <sanitizer/lsan_interface.h>

#include "fixture.hpp"

namespace {

using Callbacks = WithDb;
constexpr auto custom = neap::MergeOp::custom;

std::string throw_operand(std::string_view, std::optional<std::string_view>,
                          std::string_view operand) {
  throw std::domain_error(std::string(operand));
}

TEST_F(Callbacks, AMergeOperatorsExceptionReachesTheCaller) {
  space.set_merge_operator(throw_operand);
  neap::Batch batch;
  batch.put(space, "other", "v");
  batch.merge(space, "k", custom, "third");
  EXPECT_EQ(thrown<std::domain_error>([&] { space.merge("k", custom, "first"); }), "first");
  EXPECT_EQ(thrown<std::domain_error>([&] { return space.merge_and_get("k", custom, "second"); }),
            "second");
  EXPECT_EQ(thrown<std::domain_error>([&] { db.commit(batch); }), "third");
  EXPECT_EQ(dump(space.scan()), "");

  EXPECT_THROW(space.merge("k", neap::MergeOp::add, "short"), neap::InvalidArgument);
  space.set_merge_operator([](auto...) -> std::string { throw 7; });
  EXPECT_THROW(db.commit(batch), int);
  space.set_merge_operator([](auto...) { return "merged"; });
  db.commit(batch);
  EXPECT_EQ(dump(space.scan()), "k=merged other=v ");
}

TEST_F(Callbacks, EachThreadGetsItsOwnException) {
  space.set_merge_operator(throw_operand);
  const auto merge = [&](const char *name) {
    for (int i = 0; i < 200; i++)
      ASSERT_EQ(thrown<std::domain_error>([&] { space.merge("k", custom, name); }), name);
  };
  const std::jthread other(merge, "other");
  merge("main");
}

TEST_F(Callbacks, AnExceptionIsNotKeptFromACallThroughC) {
  space.set_merge_operator(throw_operand);
  EXPECT_EQ(neap_merge(space.native_handle(), "k", 1, NEAP_MERGE_CUSTOM, "", 0, nullptr),
            NEAP_INVALID_ARGUMENT);
  EXPECT_NO_THROW(space.merge("k", neap::MergeOp::append, "v"));
}

TEST_F(Callbacks, ACallbackMayReadButNotWriteOrClose) {
  space.put("seed", "read");
  space.set_merge_operator([&](auto...) -> std::string {
    EXPECT_THROW(space.merge("k", custom, ""), neap::InvalidArgument);
    EXPECT_THROW(db.close(), neap::InvalidArgument);
    throw std::domain_error(space.get("seed").value());
  });
  EXPECT_EQ(thrown<std::domain_error>([&] { space.merge("k", custom, ""); }), "read");
}

TEST_F(Callbacks, ReclaimFinishesAndThrowsAFiltersException) {
  for (const char *key : {"a", "b", "c"})
    space.put(key, key);
  space.set_filter([](const neap::Candidate &candidate) {
    if (candidate.value() != "c")
      throw std::domain_error(std::string(candidate.key()));
    return neap::Verdict::drop;
  });
  EXPECT_EQ(thrown<std::domain_error>([&] { db.reclaim(); }), "a");
  EXPECT_EQ(dump(space.scan()), "a=a b=b ");
}

TEST_F(Callbacks, AFiltersFirstExceptionInTheBackgroundIsAnEvent) {
  std::vector<std::string> warnings;
  std::promise<void> has_seen_all;
  neap::Db other(folder / "other", {.on_event = [&](neap::Level level, std::string_view message) {
                   if (level == neap::Level::warn)
                     warnings.emplace_back(message);
                 }});
  neap::Space s = other.space("s");
  s.put("a", "1");
  s.put("b", "2");
  s.set_filter([&](const neap::Candidate &candidate) -> neap::Verdict {
    if (candidate.key() == "b")
      has_seen_all.set_value();
    throw std::domain_error(std::string(candidate.key()));
  });
  has_seen_all.get_future().wait();
  s.remove_filter();
  EXPECT_EQ(warnings, std::vector{"the filter of the space \"s\" threw: a"s});
  EXPECT_EQ(dump(s.scan()), "a=1 b=2 ");
}

TEST_F(Callbacks, AListenersExceptionsAreDiscarded) {
  std::atomic<int> events = 0;
  neap::Db other(folder / "other", {.on_event = [&](auto...) { throw ++events; }});
  const int at_open = events;
  other.close();
  EXPECT_GT(at_open, 0);
  EXPECT_GT(events, at_open);
}

TEST_F(Callbacks, ACallbackMayBeMoveOnly) {
  space.set_merge_operator(
      [value = std::make_unique<std::string>("v")](auto...) { return *value; });
  space.merge("k", custom, "");
  EXPECT_EQ(space.get("k"), "v");
  space.set_filter([verdict = std::make_unique<neap::Verdict>(neap::Verdict::drop)](auto &) {
    return *verdict;
  });
  db.reclaim();
  EXPECT_FALSE(space.contains("k"));
}

TEST_F(Callbacks, ACallbackIsDestroyedWhenItCanNoLongerRun) {
  const auto token = std::make_shared<int>();
  const auto holders = [&] { return token.use_count() - 1; };
  const auto set_both = [&](neap::Space target) {
    target.set_merge_operator([token](auto...) { return ""; });
    target.set_filter([token](auto &) { return neap::Verdict::keep; });
  };
  set_both(db.space("s"));
  EXPECT_EQ(holders(), 2);
  set_both(db.space("s"));
  space.remove_filter();
  EXPECT_EQ(holders(), 1);
  set_both(db.space("s"));
  db.close();
  EXPECT_EQ(holders(), 0);
  EXPECT_THROW(set_both(std::move(space)), neap::Closed);
  EXPECT_EQ(holders(), 0);

  neap::Db other(folder / "other", {.on_event = [token](auto...) {}});
  const neap::Space survivor = other.space("s");
  EXPECT_THROW(neap::Db(folder / "other", {.on_event = [token](auto...) {}}), neap::Locked);
  EXPECT_EQ(holders(), 1);
  other = std::move(db);
  EXPECT_EQ(holders(), 0);
}

TEST_F(Callbacks, ADatabaseThatIsDestroyedInACallbackKeepsItsListener) {
  std::string last;
  std::optional<neap::Db> other(std::in_place, folder / "other",
                                neap::Options{.on_event = [&](auto, auto text) { last = text; }});
  {
    neap::Space s = other->space("s");
    s.set_merge_operator([&](auto...) {
      const __lsan::ScopedDisabler kept_for_good;
      other.reset();
      return "v";
    });
    s.merge("k", custom, "");
    EXPECT_EQ(s.get("k"), "v");
  }
  EXPECT_TRUE(last.ends_with("closed")) << last;
}

TEST_F(Callbacks, AnEmptyCallbackIsRefused) {
  EXPECT_THROW(space.set_filter({}), neap::InvalidArgument);
  EXPECT_THROW(space.set_merge_operator({}), neap::InvalidArgument);
}

struct Tables : WithDb {
  neap::Table table = db.table(
      "t", R"({"fields": {"h": "integer", "x": "integer"}, "hashKey": "h", "expireKey": "x"})");
};

TEST_F(Tables, AnExpiryThatAHandlerFailsOnComesAgain) {
  table.upsert_many(R"([{"$set": {"h": 1, "x": 1}}, {"$set": {"h": 2, "x": 2}}])");
  std::stop_source stop;
  std::string seen;
  const auto fail_on_second = [&](const neap::Expired &expired) {
    if (!seen.empty())
      throw std::runtime_error("not now");
    seen += expired.document;
  };
  EXPECT_THROW(table.on_expiry("me", stop.get_token(), fail_on_second), std::runtime_error);
  table.on_expiry("me", stop.get_token(), [&](const neap::Expired &expired) {
    seen += expired.document;
    stop.request_stop();
  });
  EXPECT_EQ(seen, R"({"h":1,"x":1}{"h":2,"x":2})");
  EXPECT_TRUE(table.expired(table.subscribe("me"), 0s).empty());
}

TEST_F(Tables, RowsSpanPages) {
  table.upsert_many(R"([{"$set": {"h": -1}}, {"$set": {"h": 0}}, {"$set": {"h": 1}}])");
  std::string seen;
  for (const std::string &document : table.rows({.limit = 2, .backward = true}))
    seen += document;
  EXPECT_EQ(seen, R"({"h":1}{"h":0}{"h":-1})");
  EXPECT_EQ(table.get(0), R"({"h":0})");
}

} // namespace
