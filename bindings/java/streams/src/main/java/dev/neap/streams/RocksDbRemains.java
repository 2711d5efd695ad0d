package dev.neap.streams;

import dev.neap.Batch;
import dev.neap.Database;
import dev.neap.Durability;
import dev.neap.Space;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.processor.StateStoreContext;
import org.apache.kafka.streams.processor.internals.InternalProcessorContext;
import org.apache.kafka.streams.state.internals.OffsetCheckpoint;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What Kafka's RocksDB store of the same name has left in a task's folder. It is removed once it
 * has been taken over, so whenever it is there, it is newer than anything of Neap's.
 */
final class RocksDbRemains {
  private static final Logger LOG = LoggerFactory.getLogger(RocksDbRemains.class);

  private final StateStoreContext context;
  private final String name;
  private final Path folder;
  private final Path checkpoint;

  RocksDbRemains(StateStoreContext context, String name) {
    this.context = context;
    this.name = name;
    this.folder = context.stateDir().toPath().resolve("rocksdb", name);
    this.checkpoint = context.stateDir().toPath().resolve(".checkpoint");
  }

  boolean exist() {
    return Files.exists(folder);
  }

  /**
   * Says whether the task has the file in which Kafka kept offsets before 4.3. Kafka commits those
   * to whatever store it has just opened, even an empty one, and then deletes the file.
   */
  boolean hasLegacyCheckpoint() {
    return Files.exists(checkpoint);
  }

  /** Copies the store, unless it has a changelog and it is not known how much of that it holds. */
  void copyTo(Database db, Space entries, Ledger ledger, Format format) throws IOException {
    var old = format.onRocksDb(name).get();
    old.init(withoutRegistration(context), old);
    try (var loader = new Loader(db, entries);
        var batch = new Batch();
        var all = old.all()) {
      Map<TopicPartition, Long> offsets = Map.of();
      if (context instanceof InternalProcessorContext<?, ?> task
          && task.changelogFor(name) instanceof String topic) {
        var changelog = new TopicPartition(topic, context.taskId().partition());
        Long offset = offsetOf(old, changelog);
        if (offset == null || offset < 0) {
          LOG.info("Leaving {} to be restored from {}, as it has no offset", folder, topic);
          return;
        }
        offsets = Map.of(changelog, offset);
      }
      LOG.info("Moving {} to Neap", folder);
      all.forEachRemaining(entry -> loader.put(entry.key.get(), entry.value));
      loader.finish();
      ledger.record(batch, offsets, old.getPosition());
      db.commit(batch, Durability.SYNCED);
    } finally {
      old.close();
    }
  }

  /** Removes the store, or finishes doing so. A crash never leaves part of it under its name. */
  void remove() throws IOException {
    // No store can have this name.
    Path doomed = folder.resolveSibling(name + "~");
    if (exist()) {
      Utils.delete(doomed.toFile());
      Files.move(folder, doomed);
      Utils.flushDir(folder.getParent());
      Files.deleteIfExists(checkpoint.resolveSibling(name + ".position"));
    }
    Utils.delete(doomed.toFile());
  }

  private Long offsetOf(StateStore old, TopicPartition changelog) throws IOException {
    Long legacy = new OffsetCheckpoint(checkpoint.toFile()).read().get(changelog);
    return legacy != null ? legacy : old.committedOffset(changelog);
  }

  private static StateStoreContext withoutRegistration(StateStoreContext context) {
    InvocationHandler handler =
        (_, method, arguments) ->
            method.getName().equals("register") ? null : method.invoke(context, arguments);
    Class<?>[] interfaces = {StateStoreContext.class};
    return (StateStoreContext)
        Proxy.newProxyInstance(StateStoreContext.class.getClassLoader(), interfaces, handler);
  }
}
