package dev.neap.streams;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.nio.file.Files;
import java.util.Map;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.errors.ProcessorStateException;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;
import org.junit.jupiter.api.Test;

/** Changing the engine of a store that has no changelog to fall back on. */
class SwitchTest extends Fixture {
  private static final KeyValueBytesStoreSupplier ROCKSDB = Format.PLAIN.onRocksDb(NAME);

  @Test
  void rocksDbsEntriesAndPositionAreMovedOnce() {
    var task = new Task(temporary.resolve("task"), Map.of());
    var old = task.open(ROCKSDB);
    task.process(41);
    for (int i = 0; i < 20_000; i++) {
      old.put(key("key " + i), bytes("value " + i));
    }
    old.commit(Map.of());
    var expected = contents(old);
    var position = old.getPosition();
    old.close();

    var store = open(NEAP);
    assertEquals(expected, contents(store));
    assertEquals(position, store.getPosition());
    store.delete(key("key 0"));
    store.close();
    assertNull(open(NEAP).get(key("key 0")));
  }

  @Test
  void aStartOnRocksDbThatWroteNothingChangesNothing() {
    write(NEAP, "only copy");
    open(ROCKSDB).close();

    var store = open(NEAP);
    assertEquals(Map.of("only copy", "1"), contents(store));
    assertEquals(7, store.committedOffset(CHANGELOG));
    assertFalse(Files.exists(temporary.resolve("task/rocksdb/" + NAME)));
  }

  @Test
  void whatNeapHeldBeforeRocksDbWroteIsSetAside() throws IOException {
    write(NEAP, "first");
    write(ROCKSDB, "second");
    open(NEAP).close();
    write(ROCKSDB, "third");

    var store = open(NEAP);
    assertEquals(Map.of("third", "1"), contents(store));
    assertNull(store.committedOffset(CHANGELOG));
    assertEquals(Map.of("first", "1"), setAside(1));
    assertEquals(Map.of("second", "1"), setAside(2));
  }

  @Test
  void aRocksDbStoreThatWasEmptiedIsNotTakenForUnused() throws IOException {
    write(NEAP, "a");
    var task = new Task(temporary.resolve("task"), Map.of());
    var old = task.open(ROCKSDB);
    task.process(41);
    old.delete(key("a"));
    old.commit(Map.of());
    old.close();

    assertEquals(Map.of(), contents(open(NEAP)));
    assertEquals(Map.of("a", "1"), setAside(1));
  }

  @Test
  void aRocksDbStoreThatCannotBeReadLeavesNeapsFiles() throws IOException {
    write(NEAP, "a");
    var damaged = Files.createDirectories(temporary.resolve("task/rocksdb/" + NAME));
    Files.writeString(damaged.resolve("CURRENT"), "damaged");
    assertThrows(ProcessorStateException.class, () -> open(NEAP));

    Utils.delete(damaged.toFile());
    assertEquals(Map.of("a", "1"), contents(open(NEAP)));
  }

  @Test
  void aCopyThatWasCutShortIsBegunAgain() throws IOException {
    write(NEAP, "part");
    var folder = temporary.resolve("task/neap/" + NAME);
    Files.move(folder, folder.resolveSibling(NAME + "~draft"));
    write(ROCKSDB, "whole");
    assertEquals(Map.of("whole", "1"), contents(open(NEAP)));
  }

  @Test
  void theFormatMayRiseWithTheSwitch() {
    write(ROCKSDB, "a");
    var store = open(onNeap(Format.TIMESTAMPED, NAME));
    assertArrayEquals(new byte[] {-1, -1, -1, -1, -1, -1, -1, -1, '1'}, store.get(key("a")));
  }

  @Test
  void aSwitchThatFailsLeavesRocksDbsFiles() {
    var timestamped = Format.TIMESTAMPED.onRocksDb(NAME);
    write(timestamped, "a");
    assertThrows(ProcessorStateException.class, () -> open(NEAP));
    assertEquals(Map.of("a", "1"), contents(open(timestamped)));
  }

  @Test
  void aRemovalThatWasCutShortIsFinished() throws IOException {
    write(NEAP, "a");
    var doomed = Files.createDirectories(temporary.resolve("task/rocksdb/" + NAME + "~"));
    assertEquals(Map.of("a", "1"), contents(open(NEAP)));
    assertFalse(Files.exists(doomed));
  }

  /** Moves a replaced store to another task, and reads it there. */
  private Map<String, String> setAside(int number) throws IOException {
    String task = "recovered-" + number;
    Files.move(
        temporary.resolve("task/neap/" + NAME + "~replaced-" + number),
        Files.createDirectories(temporary.resolve(task, "neap")).resolve(NAME));
    return contents(open(NEAP, task, Map.of()));
  }

  private void write(KeyValueBytesStoreSupplier supplier, String key) {
    var store = open(supplier);
    store.put(key(key), bytes("1"));
    store.commit(Map.of(CHANGELOG, 7L));
    store.close();
  }
}
