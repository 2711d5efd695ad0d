package dev.neap.streams;

import dev.neap.Batch;
import dev.neap.Database;
import dev.neap.Durability;
import dev.neap.Options;
import dev.neap.Range;
import dev.neap.Space;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.processor.StateStoreContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One opening of a store's database. Each store has its own, in its task's folder, because Kafka
 * disposes of a task by deleting that folder.
 *
 * @param undo null if the store is to be emptied after a crash
 */
record StoreDatabase(
    SharedResources shared,
    Database db,
    Space entries,
    Ledger ledger,
    UndoLog undo,
    boolean isTransactional) {
  private static final Logger LOG = LoggerFactory.getLogger(StoreDatabase.class);

  /** Opens it, with nothing in it that Kafka may not build on. */
  static StoreDatabase open(StateStoreContext context, String name, Format format)
      throws IOException {
    Path folder = context.stateDir().toPath().resolve("neap", name);
    Map<String, Object> config = context.appConfigs();
    var shared = SharedResources.acquire(config);
    Database db = null;
    try {
      new RocksDbRemains(context, name).takeOver(folder, format, options(shared, folder));
      Files.createDirectories(folder);
      db = Database.open(folder, options(shared, folder));
      Format stored = Upgrade.storedFormat(db, format);
      UndoLog.rollBack(db, db.space(stored.spaceName()));
      Space entries = Upgrade.run(db, name, stored, format);
      var ledger = new Ledger(db);

      if (isExactlyOnce(config) && ledger.isInUse()) {
        LOG.warn("Emptying {}: it was not closed, and may hold uncommitted writes", folder);
        empty(db, entries, ledger);
      }
      // Under exactly-once, Kafka commits a running task's stores only if they are transactional.
      boolean transactional = isTransactional(config);
      boolean isCommittedRegularly = transactional || !isExactlyOnce(config);
      UndoLog undo = isCommittedRegularly ? new UndoLog(db, entries, transactional) : null;
      ledger.setInUse(undo == null);
      return new StoreDatabase(shared, db, entries, ledger, undo, transactional);
    } catch (IOException | RuntimeException | Error failure) {
      Utils.closeQuietly(db, folder.toString());
      shared.release();
      throw failure;
    }
  }

  /**
   * A store is not told whether its task has failed. Even if it has not, {@code Processor.close}
   * may write after the last commit. So such writes are left to be undone only if a changelog will
   * give back those that were sent, or the store is transactional.
   */
  void close() {
    try (db) {
      if (undo != null) {
        if (!isTransactional && !ledger.hasOffsets()) {
          try (var batch = new Batch()) {
            undo.discard(batch);
            db.commit(batch);
          }
        }
        undo.restart();
      }
      ledger.setInUse(false);
    } finally {
      shared.release();
    }
  }

  private static Options options(SharedResources shared, Path folder) {
    return Options.defaults()
        .withDurability(Durability.BUFFERED)
        .withResources(shared.resources)
        .withListener((level, message) -> {
          switch (level) {
            case ERROR -> LOG.error("{}: {}", folder, message);
            case WARNING -> LOG.warn("{}: {}", folder, message);
            default -> LOG.debug("{}: {}", folder, message);
          }
        });
  }

  private static void empty(Database db, Space entries, Ledger ledger) {
    try (var batch = new Batch()) {
      batch.deleteRange(entries, Range.all());
      ledger.clear(batch);
      db.commit(batch);
    }
  }

  private static boolean isExactlyOnce(Map<String, Object> config) {
    return StreamsConfig.EXACTLY_ONCE_V2.equals(
        config.get(StreamsConfig.PROCESSING_GUARANTEE_CONFIG));
  }

  private static boolean isTransactional(Map<String, Object> config) {
    return StreamsConfig.InternalConfig.getBoolean(
        config, StreamsConfig.TRANSACTIONAL_STATE_STORES_CONFIG, false);
  }
}
