package dev.neap;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class CloseTest extends Fixture {
  private record Use(AutoCloseable object, Runnable call) {}

  /** An object of each kind that can be closed, with a call on it. */
  private List<Use> uses() {
    Snapshot snapshot = db.snapshot();
    SpaceView view = snapshot.view(space);
    Cursor cursor = space.cursor(Range.all());
    Batch batch = new Batch();
    Transaction transaction = db.begin();
    Feed feed = db.consumer("consumer");
    PinnedValue pinned = space.pin(KEY);
    return List.of(
        new Use(snapshot, () -> assertArrayEquals(VALUE, view.get(KEY))),
        new Use(cursor, () -> assertEquals(new Entry(KEY, VALUE), cursor.seekFloor(KEY))),
        new Use(batch, () -> batch.put(space, KEY, VALUE)),
        new Use(transaction, () -> assertArrayEquals(VALUE, transaction.get(space, KEY))),
        new Use(feed, () -> feed.acknowledge(0)),
        new Use(pinned, () -> assertArrayEquals(VALUE, pinned.toByteArray())));
  }

  /** Closes twice at once while other threads are calling, each until it is told of the close. */
  private static void race(Use use) throws Exception {
    var calls = new AtomicInteger();
    inThreads(
        4,
        thread -> {
          if (thread < 2) {
            assertThrows(
                ClosedException.class,
                () -> {
                  for (; ; calls.incrementAndGet()) {
                    use.call.run();
                  }
                });
          } else {
            while (calls.get() < 20) {
              Thread.yield();
            }
            assertDoesNotThrow(use.object::close);
          }
        });
  }

  @BeforeEach
  void putKey() {
    space.put(KEY, VALUE);
  }

  @Test
  void closingAnObjectRacesItsCalls() throws Exception {
    for (int round = 0; round < 25; round++) {
      for (Use use : uses()) {
        race(use);
      }
    }
  }

  @Test
  void closingTheDatabaseRacesEveryCall() throws Exception {
    List<Runnable> calls =
        List.of(
            () -> space.get(KEY),
            () -> space.put(KEY, VALUE),
            this::contents,
            () -> db.snapshot().close(),
            () -> db.space("space"),
            () -> db.metrics());
    for (int round = 0; round < 3; round++) {
      for (Runnable call : calls) {
        race(new Use(db, call));
        open();
      }
    }
  }

  @Test
  void objectsOutliveTheirDatabaseWithoutHarm() throws Exception {
    List<Use> uses = uses();
    uses.forEach(use -> use.call.run());
    db.close();
    for (Use use : uses) {
      if (!(use.object instanceof PinnedValue)) {
        assertThrows(ClosedException.class, use.call::run);
      }
      use.object.close();
    }
  }

  @Test
  void aHandleIsFreedOnceByTheLastCallToLeave() {
    var frees = new AtomicInteger();
    var shared = new SharedHandle("test", 1, address -> frees.incrementAndGet(), null);
    Call first = shared.enter();
    Call second = shared.enter();
    shared.close();
    first.close();
    assertThrows(ClosedException.class, shared::enter);
    assertEquals(0, frees.get());
    second.close();
    shared.close();
    assertEquals(1, frees.get());

    var exclusive = new ExclusiveHandle("test", 1, address -> frees.incrementAndGet(), null);
    ExclusiveHandle.Lease lease = exclusive.lease();
    exclusive.close();
    assertEquals(1, frees.get());
    lease.close();
    assertEquals(2, frees.get());
  }

  @Test
  void closedResourcesServeOnlyTheDatabasesThatHaveThem() {
    Resources resources = new Resources(8 << 20);
    Options sharing = BUFFERED.withResources(resources);
    try (Database early = Database.open(folder.resolve("early"), sharing)) {
      resources.close();
      assertEquals(1, early.space("space").addAndGet(KEY, 1));
      assertThrows(ClosedException.class, () -> Database.open(folder.resolve("late"), sharing));
    }
  }
}
