package dev.neap.streams;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.neap.Database;
import dev.neap.Space;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.InvalidStateStoreException;
import org.apache.kafka.streams.errors.ProcessorStateException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;

/** What the model test cannot compare with RocksDB. */
class StoreTest extends Fixture {
  @Test
  void aClosedStoreAndItsIteratorsRefuseCalls() {
    var store = open(NEAP);
    store.put(key("a"), bytes("1"));
    var iterator = store.all();
    assertTrue(iterator.hasNext());
    store.close();
    store.close();

    assertFalse(store.isOpen());
    List<Executable> calls =
        List.of(
            iterator::next,
            store::all,
            store::approximateNumEntries,
            () -> store.get(key("a")),
            () -> store.put(key("a"), null),
            () -> store.committedOffset(CHANGELOG));
    calls.forEach(call -> assertThrows(InvalidStateStoreException.class, call));
  }

  @Test
  void anOpeningThatFailsLeavesNoBatch() throws ReflectiveOperationException {
    open(NEAP);
    var second = NEAP.get();
    var task = new Task(temporary.resolve("task"), Map.of());
    assertThrows(ProcessorStateException.class, () -> second.init(task, second));

    // Nothing else shows that its native memory is held.
    var batch = NeapStore.class.getDeclaredField("batch");
    batch.setAccessible(true);
    assertNull(batch.get(second));
    assertFalse(second.isOpen());
  }

  @Test
  void theCountAllowsForOverwritesAndDeletes() {
    var store = open(NEAP);
    for (int i = 0; i < 30_000; i++) {
      store.put(key("key " + i % 10_000), i >= 25_000 ? null : bytes("value"));
    }
    assertEquals(5000, store.approximateNumEntries(), 500);
  }

  @Test
  void aPrefixMayEndInTheGreatestByte() {
    var store = open(NEAP);
    Bytes inside = Bytes.wrap(new byte[] {1, -1, 5});
    store.put(inside, bytes("in"));
    store.put(Bytes.wrap(new byte[] {2}), bytes("out"));
    try (var scan = store.prefixScan(new byte[] {1, -1}, new ByteArraySerializer())) {
      assertEquals(inside, scan.next().key);
      assertFalse(scan.hasNext());
    }
  }

  @Test
  void theLongestKeyCanEndARangeAndALongerOneIsRefused() {
    var store = open(NEAP);
    for (byte filler : new byte[] {7, -1}) {
      byte[] longest = new byte[Space.MAX_KEY_BYTES];
      Arrays.fill(longest, filler);
      store.put(Bytes.wrap(longest), bytes("1"));
      try (var range = store.reverseRange(null, Bytes.wrap(longest))) {
        assertArrayEquals(longest, range.next().key.get());
      }
    }
    Bytes tooLong = Bytes.wrap(new byte[Space.MAX_KEY_BYTES + 1]);
    var entries = List.of(KeyValue.pair(key("a"), bytes("1")), KeyValue.pair(tooLong, bytes("1")));
    assertThrows(ProcessorStateException.class, () -> store.putAll(entries));
    store.commit(Map.of());
    assertEquals(null, store.get(key("a")));
  }

  @Test
  @Timeout(120)
  void anotherThreadSeesWholeCommitsUntilTheStoreCloses() {
    var store = open(NEAP, "task", TRANSACTIONAL);
    var committed = store.readOnly(IsolationLevel.READ_COMMITTED);
    var reads = new AtomicInteger();
    var reader =
        CompletableFuture.runAsync(() ->
            assertThrows(
                InvalidStateStoreException.class,
                () -> {
                  while (true) {
                    Map<String, String> seen = contents(committed);
                    assertEquals(seen.get("a"), seen.get("b"));
                    reads.incrementAndGet();
                  }
                }));
    for (int round = 0; !reader.isDone() && (round < 2000 || reads.get() < 2000); round++) {
      store.put(key("a"), bytes("" + round));
      store.put(key("b"), bytes("" + round));
      store.commit(Map.of());
    }
    store.close();
    reader.join();
  }

  @Test
  void valuesAreUpgradedButNeverDowngraded() {
    var plain = open(NEAP);
    plain.put(key("a"), bytes("1"));
    plain.commit(Map.of(CHANGELOG, 7L));
    plain.close();
    // As an upgrade that was cut short leaves it.
    try (var db = Database.open(temporary.resolve("task/neap/" + NAME))) {
      db.space(Format.TIMESTAMPED.spaceName()).put(bytes("stale"), bytes("12345678"));
    }

    var upgraded = open(onNeap(Format.HEADERS, NAME));
    assertArrayEquals(new byte[] {0, -1, -1, -1, -1, -1, -1, -1, -1, '1'}, upgraded.get(key("a")));
    assertEquals(1, contents(upgraded).size());
    assertEquals(7, upgraded.committedOffset(CHANGELOG));
    upgraded.close();

    assertThrows(ProcessorStateException.class, () -> open(NEAP));
    assertEquals(1, contents(open(onNeap(Format.HEADERS, NAME))).size());
  }

  @Test
  void theStoresOfAnInstanceShareItsBudget() throws IOException {
    var settings =
        Map.of(
            StreamsConfig.STATE_DIR_CONFIG,
            temporary.toString(),
            NeapStores.MEMORY_BUDGET_CONFIG,
            "" + (64 << 20));
    var busy = open(NEAP, "0_0", settings);
    var idle = StoreDatabase.open(new Task(temporary.resolve("0_1"), settings), NAME, Format.PLAIN);
    var alone =
        StoreDatabase.open(new Task(temporary.resolve("other"), Map.of()), NAME, Format.PLAIN);
    try {
      assertEquals(64 << 20, metric(idle, "neap_memory_budget_bytes"));
      assertEquals(256 << 20, metric(alone, "neap_memory_budget_bytes"));
      for (int i = 0; i < 50_000; i++) {
        busy.put(key("key " + i), bytes("value"));
      }
      assertTrue(metric(idle, "neap_memory_used_bytes") > 1 << 20);
      assertTrue(metric(alone, "neap_memory_used_bytes") < 1 << 20);
    } finally {
      idle.close();
      alone.close();
    }

    // Once its last store has closed, the instance may start again with another budget.
    busy.close();
    var tooSmall =
        Map.of(
            StreamsConfig.STATE_DIR_CONFIG,
            temporary.toString(),
            NeapStores.MEMORY_BUDGET_CONFIG,
            1);
    assertThrows(ConfigException.class, () -> open(NEAP, "0_0", tooSmall));
  }

  private static double metric(StoreDatabase store, String name) {
    var samples = store.db().samples().stream();
    return samples.filter(sample -> sample.name().equals(name)).findAny().orElseThrow().value();
  }
}
