package dev.neap.streams;

import dev.neap.Batch;
import dev.neap.Database;
import dev.neap.Durability;
import dev.neap.Options;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.processor.StateStoreContext;
import org.apache.kafka.streams.processor.internals.InternalProcessorContext;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.internals.OffsetCheckpoint;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What Kafka's RocksDB store of the same name has left in a task's folder. It is removed once it
 * has been taken over, so whenever it is there, it is newer than anything of Neap's. That need not
 * make it better: one start with the wrong configuration leaves such a store.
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

  /**
   * Says whether the task has the file in which Kafka kept offsets before 4.3. Kafka commits those
   * to whatever store it has just opened, even an empty one, and then deletes the file.
   */
  boolean hasLegacyCheckpoint() {
    return Files.exists(checkpoint);
  }

  /**
   * Leaves in {@code target} the Neap store to go on with, if any, and removes RocksDB's. Neither
   * is given up until RocksDB's has been read, and it can be repeated if it is cut short.
   */
  void takeOver(Path target, Format format, Options options) throws IOException {
    Path draft = beside(target, "draft");
    Utils.delete(draft.toFile());
    if (Files.exists(folder)) {
      var old = format.onRocksDb(name).get();
      old.init(withoutRegistration(context), old);
      try {
        if (Files.exists(target) && isUnused(old)) {
          LOG.warn("Keeping {} and deleting {}, which is empty", target, folder);
        } else {
          Files.createDirectories(draft);
          try (var db = Database.open(draft, options)) {
            copy(old, db, format);
          }
          retire(target);
          Files.move(draft, target);
          Utils.flushDir(target.getParent());
          Utils.flushDir(target.getParent().getParent());
        }
      } finally {
        old.close();
      }
    }
    remove();
  }

  /** A store whose entries have all been deleted still has a position. */
  private static boolean isUnused(KeyValueStore<Bytes, byte[]> old) {
    try (var all = old.all()) {
      return !all.hasNext() && old.getPosition().isEmpty();
    }
  }

  /** Copies the store, unless it has a changelog and it is not known how much of that it holds. */
  private void copy(KeyValueStore<Bytes, byte[]> old, Database db, Format format)
      throws IOException {
    Map<TopicPartition, Long> offsets = Map.of();
    if (changelogTopic() instanceof String topic) {
      var changelog = new TopicPartition(topic, context.taskId().partition());
      Long offset = offsetOf(old, changelog);
      if (offset == null || offset < 0) {
        LOG.info("Leaving {} to be restored from {}, as it has no offset", folder, topic);
        return;
      }
      offsets = Map.of(changelog, offset);
    }
    LOG.info("Moving {} to Neap", folder);
    try (var loader = new Loader(db, db.space(format.spaceName()));
        var batch = new Batch();
        var all = old.all()) {
      all.forEachRemaining(entry -> loader.put(entry.key.get(), entry.value));
      loader.finish();
      new Ledger(db).record(batch, offsets, old.getPosition());
      db.commit(batch, Durability.SYNCED);
    }
  }

  /** Gets an earlier Neap store out of the way. Without a changelog it may be the only copy. */
  private void retire(Path earlier) throws IOException {
    if (!Files.exists(earlier)) {
      return;
    }
    if (changelogTopic() instanceof String topic) {
      LOG.warn("Deleting {}: {} is newer, and {} has its changes", earlier, folder, topic);
      Utils.delete(earlier.toFile());
      return;
    }
    int number = 1;
    while (Files.exists(beside(earlier, "replaced-" + number))) {
      number++;
    }
    Path kept = Files.move(earlier, beside(earlier, "replaced-" + number));
    LOG.warn(
        "Replacing {} with the newer {}. It has no changelog, so its entries are kept in {}. To go"
            + " back to them, stop the instance and move that folder back; otherwise delete it.",
        earlier,
        folder,
        kept);
  }

  /** Removes the store, or finishes doing so. A crash never leaves part of it under its name. */
  private void remove() throws IOException {
    Path doomed = beside(folder, "");
    if (Files.exists(folder)) {
      Utils.delete(doomed.toFile());
      Files.move(folder, doomed);
      Utils.flushDir(folder.getParent());
      Files.deleteIfExists(checkpoint.resolveSibling(name + ".position"));
    }
    Utils.delete(doomed.toFile());
  }

  /** Returns a folder that is no store's, as a store's name cannot have a tilde. */
  private Path beside(Path store, String suffix) {
    return store.resolveSibling(name + "~" + suffix);
  }

  /** Returns null if the store has no changelog. */
  private String changelogTopic() {
    return context instanceof InternalProcessorContext<?, ?> task ? task.changelogFor(name) : null;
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
