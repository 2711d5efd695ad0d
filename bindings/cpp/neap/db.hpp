// A database.

#ifndef NEAP_DB_HPP
#define NEAP_DB_HPP

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "batch.hpp"
#include "detail/open.hpp"
#include "feed.hpp"
#include "progress.hpp"
#include "replica.hpp"
#include "sample.hpp"
#include "snapshot.hpp"
#include "table.hpp"
#include "transaction.hpp"

namespace neap {

struct BackupOptions {
  // On the same file system, files that never change are hard links. That is quick and takes no
  // room, but damage to such a file hits both. With false, every file is a copy.
  bool link = true;
  ProgressListener on_progress{};
};

// Destroying it closes the database, even if other handles remain.
class Db : public detail::Owner<neap_db, detail::Closer> {
public:
  // A missing or empty directory becomes a new database; its parent must exist. One opener at a
  // time may write, and another gets Locked. Any number may read beside it.
  explicit Db(const std::filesystem::path &path, const Options &options = {})
      : Db(path, options,
           options.on_event ? std::make_shared<EventListener>(options.on_event) : nullptr) {}

  // Wakes blocked calls, waits for running writes, syncs, and releases the directory. It may be
  // repeated. Unlike the destructor it reports a failure, after which it is closed all the same.
  void close() { detail::call(neap_close, native_handle()); }

  // Spaces

  [[nodiscard]] Space space(std::string_view name, const SpaceOptions &options = {}) {
    auto *const native = detail::output<neap_space *>(
        neap_space_open, native_handle(), c_name(name).c_str(), detail::to_text(options).c_str());
    if (native == nullptr)
      throw NotFound("there is no space \"" + std::string(name) + '"');
    return {native, listener_};
  }

  [[nodiscard]] std::vector<std::string> space_names() const {
    return detail::read_names(
        [this](auto... room) { return detail::call(neap_space_list, native_handle(), room...); });
  }

  // Removes the space and its data, and returns whether it was there.
  bool drop_space(std::string_view name) {
    return detail::succeeds(neap_space_drop, native_handle(), c_name(name).c_str());
  }

  // Tables

  // Creates the table or changes it to fit a JSON definition, as neap_table_open does. Without one,
  // the table must exist.
  [[nodiscard]] Table table(std::string_view name,
                            std::optional<std::string_view> definition = {}) {
    const std::string json = detail::c_string(definition.value_or(""), "the definition");
    Table opened(detail::output<neap_table *>(neap_table_open, native_handle(),
                                              c_name(name).c_str(),
                                              definition ? json.c_str() : nullptr));
    if (!opened)
      throw NotFound("there is no table \"" + std::string(name) + '"');
    return opened;
  }

  [[nodiscard]] std::vector<std::string> table_names() const {
    return detail::read_names(
        [this](auto... room) { return detail::call(neap_table_list, native_handle(), room...); });
  }

  // Removes the table and its data, and returns whether it was there.
  bool drop_table(std::string_view name) {
    return detail::succeeds(neap_table_drop, native_handle(), c_name(name).c_str());
  }

  // Commits

  // Applies all of the batch or none of it, and returns the commit's number. Throws Conflict if a
  // condition does not hold. The durability is the database's unless one is given.
  std::uint64_t commit(const Batch &batch, std::optional<Durability> durability = {}) {
    return detail::committed(try_commit(batch, durability));
  }

  // As commit, but a conflict is an empty result.
  [[nodiscard]] std::optional<std::uint64_t> try_commit(const Batch &batch,
                                                        std::optional<Durability> durability = {}) {
    std::uint64_t sequence = 0;
    if (detail::Relay().call(neap_commit, native_handle(), batch.native_handle(),
                             detail::commit_flags(durability), &sequence) != NEAP_OK)
      return std::nullopt;
    return sequence;
  }

  [[nodiscard]] Transaction transaction() {
    return Transaction(detail::output<neap_transaction *>(neap_transaction_begin, native_handle()));
  }

  [[nodiscard]] Snapshot snapshot() const {
    return Snapshot(detail::output<neap_snapshot *>(neap_snapshot_open, native_handle()));
  }

  // Feeds

  // The commits after `sequence`, such as a snapshot's. The log is kept only while the feed lives.
  [[nodiscard]] Feed changes_after(std::uint64_t sequence) const {
    return Feed(detail::output<neap_feed *>(neap_feed_open, native_handle(), sequence));
  }

  // The changes that `name` has not acknowledged. A new consumer starts at the last commit, and the
  // log is kept for it across restarts.
  [[nodiscard]] Feed consumer(std::string_view name) {
    return Feed(
        detail::output<neap_feed *>(neap_consumer_open, native_handle(), c_name(name).c_str()));
  }

  [[nodiscard]] std::vector<Consumer> consumers() const {
    return detail::read_consumers(neap_consumer_list, native_handle());
  }

  // Returns whether it was there.
  bool remove_consumer(std::string_view name) {
    return detail::succeeds(neap_consumer_remove, native_handle(), c_name(name).c_str());
  }

  // Replication

  [[nodiscard]] Replica replica() const {
    const auto native = detail::sized_output<neap_replica>(neap_replica_state, native_handle());
    return {.role = static_cast<Role>(native.role),
            .database = native.database,
            .node = native.node,
            .epoch = native.epoch,
            .has_led = (native.flags & NEAP_REPLICA_HAS_LED) != 0,
            .sequence = native.sequence,
            .confirmed = native.confirmed};
  }

  // Makes it the primary of an epoch, which it returns. Without one, that is the one that it has
  // led already, or else the next. No two databases may lead the same epoch.
  //
  // Its log may end in commits that the last primary acknowledged, but that it has not heard were
  // confirmed. Writes wait until they are. So does sync: call that before you serve reads.
  std::uint64_t promote(std::optional<std::uint64_t> epoch = {}) {
    if (epoch == 0U)
      throw InvalidArgument("an epoch is at least 1");
    return detail::output<std::uint64_t>(neap_replica_promote, native_handle(), epoch.value_or(0));
  }

  // Makes it a backup. Writes that wait to be confirmed throw OutcomeUnknown.
  void demote() { detail::call(neap_replica_demote, native_handle()); }

  // What a backup sends its primary, for ship. It is under 1 KiB.
  [[nodiscard]] std::string position() const {
    const auto read = [this](auto... room) {
      return detail::call(neap_replica_position, native_handle(), room...);
    };
    return detail::read_string(read).value();
  }

  // What a primary has to send to the backup at `position`. It fails as neap_shipper_open does: a
  // backup that has seen a later epoch demotes this database.
  [[nodiscard]] Shipper ship(std::string_view position) {
    return Shipper(detail::output<neap_shipper *>(neap_shipper_open, native_handle(),
                                                  position.data(), position.size()));
  }

  // Has a backup take whole shipments, laid end to end, and returns its last commit, which is
  // durable. A shipment may come twice, but not after a gap. It fails as neap_replica_apply does.
  std::uint64_t apply(std::string_view shipments) {
    return detail::output<std::uint64_t>(neap_replica_apply, native_handle(), shipments.data(),
                                         shipments.size());
  }

  // Tells the primary of `epoch` that enough backups have every commit up to `sequence`. Count only
  // what apply has returned for a shipment of that epoch.
  void confirm(std::uint64_t epoch, std::uint64_t sequence) {
    detail::call(neap_replica_confirm, native_handle(), epoch, sequence);
  }

  // Upkeep. All of it also happens by itself.

  // Makes every write that has returned durable.
  void sync() { detail::call(neap_sync, native_handle()); }

  // Syncs and indexes every write so far, so that the next open need not replay it.
  void checkpoint() { detail::call(neap_checkpoint, native_handle()); }

  // Does the work of an idle database now. After a bulk load, this gives the fastest reads at once.
  void settle() { detail::call(neap_settle, native_handle()); }

  // Expires what is due, runs the filters, and gives back every dead byte that nothing holds.
  void reclaim() { detail::Relay().call(neap_reclaim, native_handle()); }

  // Checks and copies. Writes go on meanwhile.

  // Checks every checksum, and the index against the log. Throws Corrupt if anything is wrong, with
  // a problem on each line of its message.
  void verify(const ProgressListener &on_progress = {}) const {
    detail::Watch watch{on_progress};
    detail::Relay().call(neap_verify, native_handle(), detail::Watch::run, &watch);
  }

  // Makes the directory `path` a durable copy of the database as it is now, and returns the number
  // of the last commit in it.
  //
  // The directory must be missing, empty, or an earlier backup of this database that has not been
  // written to. That is brought up to date, and stays whole if the call fails. A first backup that
  // fails cannot be opened, and may be made again.
  std::uint64_t backup(const std::filesystem::path &path, const BackupOptions &options = {}) {
    const std::uint32_t flags = options.link ? 0 : NEAP_BACKUP_NO_LINKS;
    detail::Watch watch{options.on_progress};
    std::uint64_t sequence = 0;
    detail::Relay().call(neap_backup, native_handle(), detail::c_path(path).c_str(), flags,
                         detail::Watch::run, &watch, &sequence);
    return sequence;
  }

  // Figures

  [[nodiscard]] Usage usage() const {
    return detail::sized_output<Usage>(neap_db_usage, native_handle());
  }

  // In Prometheus's text format.
  [[nodiscard]] std::string metrics() const {
    const auto read = [this](auto... room) {
      return detail::call(neap_metrics, native_handle(), room...);
    };
    return detail::read_string(read).value();
  }

  // The same as numbers.
  [[nodiscard]] std::vector<Sample> samples() const {
    return detail::take_samples(native_handle());
  }

private:
  Db(const std::filesystem::path &path, const Options &options,
     const std::shared_ptr<EventListener> &listener)
      : Owner(detail::open(path, options, listener.get()), detail::Closer(listener)),
        listener_(listener) {}

  static std::string c_name(std::string_view name) { return detail::c_string(name, "the name"); }

  std::weak_ptr<EventListener> listener_;
};

} // namespace neap

#endif
