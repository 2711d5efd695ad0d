// Replication with threads. The shared suite has the rest.

#include <future>
#include <thread>

#include "fixture.hpp"

namespace {

struct Replication : testing::Test {
  Folder folder;
  neap::Options options{.replication = neap::Replication::sync,
                        .confirm_timeout = std::chrono::milliseconds::max()};
  neap::Db primary{folder / "primary", options};
  neap::Db backup{folder / "backup", options};
  std::uint64_t epoch = primary.promote();
  neap::Shipper shipper = primary.ship(backup.position());
};

TEST_F(Replication, AWriteWaitsForTheTransportWhichAStopEnds) {
  const std::jthread transport([&](const std::stop_token &stop) {
    while (const auto shipment = shipper.read(stop))
      primary.confirm(epoch, backup.apply(*shipment));
  });
  neap::Space space = primary.space("s");
  for (std::uint64_t sequence = 2; sequence < 20; sequence++) {
    space.put("k", "v");
    EXPECT_EQ(backup.replica().sequence, sequence);
  }
}

TEST_F(Replication, ADemotionEndsAWriteAndARead) {
  auto write = std::async(std::launch::async, [&] { return primary.space("s"); });
  while (shipper.position() == 0)
    backup.apply(shipper.read());
  auto read = std::async(std::launch::async, [&] { return shipper.read(); });
  primary.demote();
  EXPECT_THROW(write.get(), neap::OutcomeUnknown);
  EXPECT_THROW(read.get(), neap::Superseded);
}

TEST_F(Replication, ACloseEndsARead) {
  backup.apply(shipper.read());
  auto read = std::async(std::launch::async, [&] { return shipper.read(); });
  primary.close();
  EXPECT_THROW(read.get(), neap::Closed);
}

TEST_F(Replication, NoEpochIsZero) {
  EXPECT_THROW(backup.promote(0), neap::InvalidArgument);
}

} // namespace
