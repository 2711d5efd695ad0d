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
 * @param undo null unless the store is transactional
 */
record StoreDatabase(
    SharedResources shared, Database db, Space entries, Ledger ledger, UndoLog undo) {
  private static final Logger LOG = LoggerFactory.getLogger(StoreDatabase.class);

  /** Opens it, with nothing in it that Kafka may not build on. */
  static StoreDatabase open(StateStoreContext context, String name, Format format)
      throws IOException {
    Path folder = context.stateDir().toPath().resolve("neap", name);
    var remains = new RocksDbRemains(context, name);
    if (remains.exist()) {
      Utils.delete(folder.toFile());
    }
    Files.createDirectories(folder);

    Map<String, Object> config = context.appConfigs();
    var shared = SharedResources.acquire(config);
    Database db = null;
    try {
      db = Database.open(folder, options(shared, folder));
      Format stored = Upgrade.storedFormat(db, format);
      UndoLog.rollBack(db, db.space(stored.spaceName()));
      Space entries = Upgrade.run(db, name, stored, format);
      var ledger = new Ledger(db);
      if (remains.exist()) {
        remains.copyTo(db, entries, ledger, format);
        syncParents(folder);
      }
      remains.remove();

      if (isExactlyOnce(config) && ledger.isInUse()) {
        LOG.warn("Emptying {}: it was not closed, and may hold uncommitted writes", folder);
        empty(db, entries, ledger);
      }
      UndoLog undo = isTransactional(config) ? new UndoLog(db, entries) : null;
      ledger.setInUse(undo == null);
      return new StoreDatabase(shared, db, entries, ledger, undo);
    } catch (IOException | RuntimeException | Error failure) {
      Utils.closeQuietly(db, folder.toString());
      shared.release();
      throw failure;
    }
  }

  void close() {
    try (db) {
      if (undo != null) {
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

  /** Makes the way from the task's folder to the database durable. */
  private static void syncParents(Path folder) throws IOException {
    Utils.flushDir(folder.getParent());
    Utils.flushDir(folder.getParent().getParent());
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
