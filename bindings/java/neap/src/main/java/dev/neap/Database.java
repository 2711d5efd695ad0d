package dev.neap;

import dev.neap.ExclusiveHandle.Lease;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.LongConsumer;

/**
 * A directory of named {@linkplain Space spaces}. Open it once, and share it between threads.
 *
 * <p>One opener at a time may write, and another gets a {@link LockedException}. Any number may
 * read beside it.
 */
public final class Database implements AutoCloseable {
  private final Set<Callback> callbacks = ConcurrentHashMap.newKeySet();
  private final SharedHandle handle;

  private Database(byte[] path, Options options) {
    long events = options.listener == null ? 0 : Callback.register(options.listener, callbacks);
    long db = 0;
    try (Call call =
        options.resources == null ? SharedHandle.NULL.enter() : options.resources.handle.enter()) {
      db =
          Jni.open(
              call.passString(path), call.passString(options.toString()), call.handle(), events);
    } finally {
      if (db == 0) {
        Jni.contextFree(events);
      }
    }
    if (db == 0) {
      throw NotFoundException.noDatabase(path);
    }
    LongConsumer free = Jni::dbFree;
    handle =
        new SharedHandle("database", db, free.andThen(freed -> Jni.contextFree(events)), callbacks);
  }

  /** Opens a database with the {@linkplain Options#defaults default options}. */
  public static Database open(Path directory) {
    return open(directory, Options.defaults());
  }

  /**
   * Opens a database, and recovers it if it was not closed. A missing or empty directory becomes a
   * new one; its parent must exist.
   */
  public static Database open(Path directory, Options options) {
    return new Database(Text.encode(directory), options);
  }

  /** Opens the database whose path is this string in UTF-8, whatever the locale. */
  public static Database open(String directory, Options options) {
    return new Database(Text.encode(directory), options);
  }

  /** As {@link #repair(Path, Path, ProgressListener)}, with no listener. */
  public static List<Finding> repair(Path directory, Path destination) throws InterruptedException {
    return repair(directory, destination, ProgressListener.NONE);
  }

  /**
   * Copies all that can be read of the database in {@code directory} to a new one in {@code
   * destination}, which must be missing or empty. The old one is not changed, and no writer may
   * have it open. Until this has finished, the new one cannot be opened, and another repair starts
   * again.
   *
   * @return what was lost; if nothing was, the new database holds exactly what the old one did
   */
  public static List<Finding> repair(Path directory, Path destination, ProgressListener listener)
      throws InterruptedException {
    return Maintenance.repair(directory, destination, listener);
  }

  /** Returns the version of the native library. */
  public static String version() {
    return Text.at(Jni.version());
  }

  /** Opens a space, and creates it if it is missing. */
  public Space space(String name) {
    return space(name, SpaceOptions.defaults());
  }

  /** Opens a space. Creating it or changing its options is a synced commit. */
  public Space space(String name, SpaceOptions options) {
    try (Call call = handle.enter()) {
      long space =
          Jni.spaceOpen(call.handle(), call.passString(name), call.passString(options.toString()));
      if (space == 0) {
        throw new NotFoundException("there is no space called " + name);
      }
      return new Space(space, handle, callbacks);
    }
  }

  /** Returns the names of all spaces, in order. */
  public List<String> spaceNames() {
    try (Call call = handle.enter()) {
      return Text.decodeNames(call.fetch((out, room) -> Jni.spaceList(call.handle(), out, room)));
    }
  }

  /**
   * Removes a space and its data, and says whether it was there. Its objects then throw {@link
   * SpaceDroppedException}, but snapshots and scans from before go on reading it.
   */
  public boolean dropSpace(String name) {
    try (Call call = handle.enter()) {
      return Jni.spaceDrop(call.handle(), call.passString(name));
    }
  }

  /**
   * Opens a table that exists.
   *
   * @throws NotFoundException if there is none
   */
  public Table table(String name) {
    return Table.open(handle, name, null);
  }

  /**
   * Opens a table, which is created or changed to fit a definition as {@link Table} shows it.
   * Fields and sub-indices may be added and removed, while the table's writers wait.
   *
   * @throws InvalidArgumentException if it conflicts with the stored rows, naming the difference
   */
  public Table table(String name, String definition) {
    return Table.open(handle, name, Objects.requireNonNull(definition));
  }

  /** Returns the names of all tables, in order. */
  public List<String> tableNames() {
    try (Call call = handle.enter()) {
      return Text.decodeNames(call.fetch((out, room) -> Jni.tableList(call.handle(), out, room)));
    }
  }

  /**
   * Removes a table and its data, and says whether it was there. Its objects then throw {@link
   * SpaceDroppedException}.
   */
  public boolean dropTable(String name) {
    try (Call call = handle.enter()) {
      return Jni.tableDrop(call.handle(), call.passString(name));
    }
  }

  /**
   * Applies all of a batch or none of it, and leaves the batch as it is.
   *
   * @return the sequence number of the commit, or of the last one if the batch has no changes
   * @throws ConflictException if one of its conditions does not hold
   */
  public long commit(Batch batch) {
    return commit(batch, Durability.DEFAULT_FLAGS);
  }

  /** As {@link #commit(Batch)}, with a durability of its own. */
  public long commit(Batch batch, Durability durability) {
    return commit(batch, durability.flags);
  }

  /** Takes a snapshot, which is cheap. */
  public Snapshot snapshot() {
    return Snapshot.of(handle);
  }

  /** Begins a transaction. {@link #transact} also commits and retries one. */
  public Transaction begin() {
    try (Call call = handle.enter()) {
      return new Transaction(Jni.transactionBegin(call.handle()), handle);
    }
  }

  /**
   * Runs {@code work} in a transaction and commits it, again and again until there is no conflict,
   * and returns its last result. If it throws, nothing is committed.
   */
  public <T> T transact(Function<? super Transaction, ? extends T> work) {
    while (true) {
      try (Transaction transaction = begin()) {
        T result = work.apply(transaction);
        if (transaction.end(Durability.DEFAULT_FLAGS) >= 0) {
          return result;
        }
      }
    }
  }

  /**
   * Opens a feed of the commits after a sequence number, such as a snapshot's. Earlier commits are
   * there only as far as the log still holds them.
   */
  public Feed feed(long afterSequence) {
    try (Call call = handle.enter()) {
      return new Feed(Jni.feedOpen(call.handle(), Feed.checkSequence(afterSequence)), handle);
    }
  }

  /**
   * Opens a feed of the changes that a named consumer has not {@linkplain Feed#acknowledge
   * acknowledged}. A new one starts at the last commit. The log is kept for it across restarts,
   * until it is removed.
   */
  public Feed consumer(String name) {
    try (Call call = handle.enter()) {
      return new Feed(Jni.consumerOpen(call.handle(), call.passString(name)), handle);
    }
  }

  /** Returns the last commit that each consumer has acknowledged, in the order of their names. */
  public Map<String, Long> consumers() {
    try (Call call = handle.enter()) {
      return call.fetchPositions(Jni::consumerList);
    }
  }

  /** Forgets a consumer and keeps no more log for it. Says whether it was there. */
  public boolean removeConsumer(String name) {
    try (Call call = handle.enter()) {
      return Jni.consumerRemove(call.handle(), call.passString(name));
    }
  }

  /** Returns where the database stands in replication. */
  public Replica replica() {
    try (Call call = handle.enter()) {
      return Replica.fetch(call);
    }
  }

  /** As {@link #promote(long)}, for the epoch that it has led already, or else the next. */
  public long promote() {
    try (Call call = handle.enter()) {
      return Jni.replicaPromote(call.handle(), 0);
    }
  }

  /**
   * Makes the database the primary of an epoch, which it returns. No two databases may lead the
   * same epoch.
   *
   * <p>Its log may end in commits that the last primary acknowledged, but that it has not heard
   * were confirmed. Writes wait until they are. So does {@link #sync}: call that before you serve
   * reads.
   *
   * @throws SupersededException if that epoch is over, or the database has followed it
   */
  public long promote(long epoch) {
    try (Call call = handle.enter()) {
      return Jni.replicaPromote(call.handle(), checkEpoch(epoch));
    }
  }

  /** Makes it a backup. Writes that wait to be confirmed throw {@link OutcomeUnknownException}. */
  public void demote() {
    run(Jni::replicaDemote);
  }

  /** Returns what a backup sends its primary, for {@link #ship}. It is under 1 KiB. */
  public byte[] position() {
    try (Call call = handle.enter()) {
      return call.fetch((out, room) -> Jni.replicaPosition(call.handle(), out, room));
    }
  }

  /**
   * Opens a shipper for the backup at a {@link #position}. Open a new one, from a new position,
   * whenever a shipment may have been lost.
   *
   * @throws FellBehindException if the backup must start again from a {@linkplain #backup(Path)
   *     copy}
   * @throws InvalidArgumentException if the position is damaged, or is of another database
   * @throws DivergedException if the backup has other commits in this same epoch
   * @throws SupersededException if this is not the primary, or if the backup has seen a later
   *     epoch, which demotes it
   */
  public Shipper ship(byte[] position) {
    try (Call call = handle.enter()) {
      return new Shipper(
          Jni.shipperOpen(call.handle(), call.pass(position), position.length), handle);
    }
  }

  /**
   * Has a backup take any number of whole shipments, laid end to end. What it has already is
   * skipped, so a shipment may come twice. If one fails, those before it stay applied. Commits that
   * a new primary lacks are first set aside, in a file in the database's directory.
   *
   * @return the sequence number of its last commit, which is durable
   * @throws InvalidArgumentException if one is damaged, leaves a gap or is of another database
   * @throws SupersededException if one is from an epoch that is over
   * @throws DivergedException if readers have seen a commit that would be set aside
   */
  public long apply(byte[] shipments) {
    return apply(ByteBuffer.wrap(shipments));
  }

  /** As {@link #apply(byte[])}. A long direct buffer is read where it lies. */
  public long apply(ByteBuffer shipments) {
    int length = shipments.remaining();
    try (Call call = handle.enter()) {
      return Jni.replicaApply(call.handle(), call.pass(shipments, length), length);
    }
  }

  /**
   * Tells the primary of an epoch that enough backups have every commit up to {@code sequence}:
   * their writes return, and readers see them. Count only what {@link #apply(byte[])} has returned
   * for a shipment of that epoch.
   *
   * @throws SupersededException if the database is not that primary
   */
  public void confirm(long epoch, long sequence) {
    try (Call call = handle.enter()) {
      Jni.replicaConfirm(call.handle(), checkEpoch(epoch), Feed.checkSequence(sequence));
    }
  }

  /** Makes every write that has returned durable. */
  public void sync() {
    run(Jni::sync);
  }

  /** Syncs, and indexes every write on disk so that the next open need not replay it. */
  public void checkpoint() {
    run(Jni::checkpoint);
  }

  /** Does now the background work of an idle database, for the fastest reads after a bulk load. */
  public void settle() {
    run(Jni::settle);
  }

  /** Expires what is due, runs the filters, and gives back every dead byte that nothing holds. */
  public void reclaim() {
    Callback.reporting(() -> run(Jni::reclaim));
  }

  /** As {@link #verify(ProgressListener)}, with no listener. */
  public void verify() throws InterruptedException {
    verify(ProgressListener.NONE);
  }

  /**
   * Checks every checksum, and the index against the log, while writes go on.
   *
   * @throws CorruptionException if anything is wrong, with a problem on each line of its message
   */
  public void verify(ProgressListener listener) throws InterruptedException {
    Maintenance.verify(handle, listener);
  }

  /** As {@link #backup(Path, Linking, ProgressListener)}, with links and no listener. */
  public long backup(Path directory) throws InterruptedException {
    return backup(directory, Linking.WHERE_POSSIBLE, ProgressListener.NONE);
  }

  /**
   * Makes a directory a durable copy of the database as it is now, while writes go on.
   *
   * <p>It must be missing, empty, or an earlier backup of this database that has not been written
   * to. That is brought up to date, and stays whole if the call fails. A first backup that fails
   * cannot be opened, and may be made again.
   *
   * @return the sequence number of the last commit in the backup
   */
  public long backup(Path directory, Linking linking, ProgressListener listener)
      throws InterruptedException {
    return Maintenance.backup(handle, directory, linking, listener);
  }

  /** Returns the usage of the database's files. */
  public Usage usage() {
    try (Call call = handle.enter()) {
      return Usage.fetch(call, out -> Jni.dbUsage(call.handle(), out));
    }
  }

  /** Returns the metrics, in Prometheus's text format. */
  public String metrics() {
    try (Call call = handle.enter()) {
      return Text.decode(call.fetch((out, room) -> Jni.metrics(call.handle(), out, room)));
    }
  }

  /** Returns the metrics as numbers. */
  public List<Sample> samples() {
    try (Call call = handle.enter()) {
      return Sample.take(call);
    }
  }

  /**
   * Wakes blocked calls, waits for running writes, syncs, and releases the directory. If syncing
   * fails, that is thrown and the database is closed all the same.
   */
  @Override
  public void close() {
    try {
      run(Jni::close);
    } catch (ClosedException alreadyClosed) {
      return;
    } catch (InvalidArgumentException refusedInCallback) {
      throw refusedInCallback;
    } catch (NeapException failure) {
      handle.close();
      throw failure;
    }
    handle.close();
  }

  private static long checkEpoch(long epoch) {
    if (epoch < 1) {
      throw new InvalidArgumentException("an epoch is at least 1, not " + epoch);
    }
    return epoch;
  }

  private long commit(Batch batch, int flags) {
    try (Lease lease = batch.flushed();
        Call call = handle.enter()) {
      long db = call.handle();
      return ConflictException.check(
          Callback.reporting(() -> Jni.commit(db, lease.handle(), flags)));
    }
  }

  private void run(LongConsumer function) {
    try (Call call = handle.enter()) {
      function.accept(call.handle());
    }
  }
}
