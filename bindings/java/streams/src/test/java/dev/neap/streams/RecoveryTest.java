package dev.neap.streams;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.state.KeyValueStore;
import org.junit.jupiter.api.Test;

/** What a store holds after its process has died with writes that Kafka had not committed. */
class RecoveryTest extends Fixture {
  private static final Map<String, String> COMMITTED = Map.of("a", "1", "b", "", "c", "3");
  private static final Map<String, String> LATEST = Map.of("a", "11", "b", "2", "d", "4");

  @Test
  void atLeastOnceGoesBackToItsLastCommit() throws IOException {
    writePastCommit(Map.of());
    copy("task", "killed");
    copy("task", "killed-and-reconfigured");

    for (var store :
        List.of(
            open(NEAP, "killed", Map.of()), open(NEAP, "killed-and-reconfigured", EXACTLY_ONCE))) {
      assertEquals(COMMITTED, contents(store));
      assertEquals(7, store.committedOffset(CHANGELOG));
    }
  }

  @Test
  void aRecordThatComesAgainIsNoDuplicateEvenWithoutAChangelog() throws IOException {
    var store = open(NEAP);
    store.putIfAbsent(key("sent"), bytes("1"));
    store.commit(Map.of());
    store.putIfAbsent(key("unsent"), bytes("1"));
    copy("task", "killed");

    store = open(NEAP, "killed", Map.of());
    assertNull(store.putIfAbsent(key("unsent"), bytes("2")));
    assertEquals(Map.of("sent", "1", "unsent", "2"), contents(store));
  }

  @Test
  void closingKeepsWhatWasCommittedAndNoMore() {
    writePastCommit(Map.of()).close();
    var store = open(NEAP);
    assertEquals(COMMITTED, contents(store));
    store.close();

    store = writePastCommit(Map.of());
    store.commit(Map.of(CHANGELOG, 12L));
    store.close();
    assertEquals(LATEST, contents(open(NEAP)));
  }

  @Test
  void closingKeepsEveryWriteThatNoChangelogCouldGiveBack() {
    var store = open(NEAP);
    store.commit(Map.of());
    store.put(key("from Processor.close"), bytes("1"));
    store.close();
    assertEquals(Map.of("from Processor.close", "1"), contents(open(NEAP)));
  }

  @Test
  void atLeastOnceShowsUncommittedWritesToEveryReader() {
    var store = writePastCommit(Map.of());
    for (var level : IsolationLevel.values()) {
      var seen = CompletableFuture.supplyAsync(() -> contents(store.readOnly(level)));
      assertEquals(LATEST, seen.join());
    }
    assertEquals(0, store.approximateNumUncommittedBytes());
  }

  @Test
  void exactlyOnceStartsAgainFromNothing() throws IOException {
    writePastCommit(EXACTLY_ONCE);
    copy("task", "killed");
    copy("task", "killed-and-reconfigured");

    for (var store :
        List.of(
            open(NEAP, "killed", EXACTLY_ONCE),
            open(NEAP, "killed-and-reconfigured", TRANSACTIONAL))) {
      assertEquals(Map.of(), contents(store));
      assertNull(store.committedOffset(CHANGELOG));
    }
  }

  @Test
  void exactlyOnceKeepsAStoreThatWasClosed() {
    var store = writePastCommit(EXACTLY_ONCE);
    store.commit(Map.of(CHANGELOG, 12L));
    store.close();

    store = open(NEAP, "task", EXACTLY_ONCE);
    assertEquals(LATEST, contents(store));
    assertEquals(12, store.committedOffset(CHANGELOG));
  }

  @Test
  void aTransactionalStoreGoesBackToItsLastCommit() throws IOException {
    writePastCommit(TRANSACTIONAL);
    copy("task", "killed");
    copy("task", "killed-and-reconfigured");

    for (var store :
        List.of(
            open(NEAP, "killed", TRANSACTIONAL),
            open(NEAP, "killed-and-reconfigured", EXACTLY_ONCE))) {
      assertEquals(COMMITTED, contents(store));
      assertEquals(7, store.committedOffset(CHANGELOG));
    }
  }

  @Test
  void aTransactionalStoreTellsKafkaHowMuchIsUncommitted() {
    var store = writePastCommit(TRANSACTIONAL);
    assertTrue(store.approximateNumUncommittedBytes() > 0);
    store.commit(Map.of());
    assertEquals(0, store.approximateNumUncommittedBytes());
  }

  private KeyValueStore<Bytes, byte[]> writePastCommit(Map<String, ?> settings) {
    var store = open(NEAP, "task", settings);
    COMMITTED.forEach((key, value) -> store.put(key(key), bytes(value)));
    store.commit(Map.of(CHANGELOG, 7L));
    store.put(key("a"), bytes("10"));
    store.putAll(
        List.of(KeyValue.pair(key("a"), bytes("11")), KeyValue.pair(key("b"), bytes("2"))));
    store.delete(key("c"));
    store.putIfAbsent(key("d"), bytes("4"));
    return store;
  }
}
