// Progress listeners that throw, write or close. The shared suite has the rest.

#include <functional>
#include <vector>

#include "fixture.hpp"

namespace {

struct Maintenance : WithDb {
  using LongCall = std::function<void(const neap::ProgressListener &)>;

  Maintenance() {
    space.put("k", "v");
    db.backup(folder / "idle");
  }

  std::vector<LongCall> long_calls() {
    return {
        [&](const auto &listener) { db.verify(listener); },
        [&](const auto &listener) { db.backup(folder / "copy", {.on_progress = listener}); },
        [&](const auto &listener) {
          static_cast<void>(neap::repair(folder / "idle", folder / "new", listener));
        },
    };
  }
};

TEST_F(Maintenance, CancellingHasItsOwnException) {
  for (const LongCall &call : long_calls())
    EXPECT_THROW(call([](auto) { return neap::Flow::cancel; }), neap::Cancelled);
}

TEST_F(Maintenance, AnExceptionStopsTheCallAndReachesTheCaller) {
  for (const LongCall &call : long_calls()) {
    int reports = 0;
    EXPECT_THROW(call([&](auto) -> neap::Flow { throw ++reports; }), int);
    EXPECT_EQ(reports, 1);
  }
  EXPECT_THROW(neap::Db(folder / "copy"), neap::InvalidArgument);
  EXPECT_THROW(neap::Db(folder / "new"), neap::InvalidArgument);
}

// The leak checker looks for the repair's report.
TEST_F(Maintenance, AnExceptionAtTheEndIsNotLost) {
  const auto throw_at_end = [](neap::Progress progress) {
    if (progress.done_bytes == progress.total_bytes)
      throw std::domain_error("late");
    return neap::Flow::proceed;
  };
  for (const LongCall &call : long_calls())
    EXPECT_EQ(thrown<std::domain_error>([&] { call(throw_at_end); }), "late");
  EXPECT_EQ(neap::Db(folder / "copy").space("s").get("k"), "v");
  EXPECT_EQ(neap::Db(folder / "new").space("s").get("k"), "v");
}

TEST_F(Maintenance, AListenerMayWriteAndKeepsTheExceptionsThatItCatches) {
  space.set_merge_operator([](auto...) -> std::string { throw 7; });
  db.verify([&](auto) {
    EXPECT_THROW(space.merge("k", neap::MergeOp::custom, "x"), int);
    space.put("k", "written");
    return neap::Flow::proceed;
  });
  EXPECT_EQ(space.get("k"), "written");
}

TEST_F(Maintenance, AListenerMayCloseTheDatabase) {
  const auto close = [&](auto) {
    db.close();
    return neap::Flow::proceed;
  };
  EXPECT_THROW(db.backup(folder / "copy", {.on_progress = close}), neap::Closed);
}

TEST_F(Maintenance, APathWithANulIsRefused) {
  EXPECT_THROW(db.backup(folder / "new\0er"sv), neap::InvalidArgument);
  EXPECT_THROW(static_cast<void>(neap::repair(folder / "idle", folder / "new\0er"sv)),
               neap::InvalidArgument);
  EXPECT_FALSE(std::filesystem::exists(folder / "new"));
}

} // namespace
