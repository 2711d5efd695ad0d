package dev.neap;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class ChangesTest extends Fixture {
  @Test
  void gatheredAndDirectChangesKeepTheirOrder() {
    Space other = db.space("other");
    var random = new Random(1);
    var expected = new ArrayList<Change>();
    try (Batch batch = new Batch()) {
      for (int i = 0; i < 5000; i++) {
        Space to = random.nextInt(400) == 0 ? other : space;
        byte[] key = key(i);
        byte[] value = noise(random.nextInt(500) == 0 ? 40_000 : random.nextInt(i / 5 + 1));
        Expiry expiry = i % 2 == 0 ? Expiry.UNSET : Expiry.after(Duration.ofMillis(i));
        switch (random.nextInt(4)) {
          case 0 -> {
            batch.delete(to, key);
            expected.add(
                new Change(Change.Kind.DELETE, to.name(), key, new byte[0], Expiry.UNSET, null));
          }
          case 1 -> {
            batch.merge(to, key, MergeOp.APPEND, value);
            expected.add(
                new Change(Change.Kind.MERGE, to.name(), key, value, Expiry.UNSET, MergeOp.APPEND));
          }
          default -> {
            batch.put(to, key, value, expiry);
            expected.add(new Change(Change.Kind.PUT, to.name(), key, value, expiry, null));
          }
        }
      }
      assertEquals(expected, batch.changes());
    }
  }

  @Test
  void aBadChangeIsRefusedAtOnceAndLosesNoOther() {
    try (Batch batch = new Batch();
        Database foreign = Database.open(folder.resolve("foreign"))) {
      Space alien = foreign.space("space");
      batch.put(space, key(0), VALUE);
      List<Executable> refused =
          List.of(
              () -> batch.put(space, new byte[Space.MAX_KEY_BYTES + 1], VALUE),
              () -> batch.merge(space, KEY, MergeOp.ADD, VALUE),
              () -> batch.delete(alien, KEY));
      for (Executable change : refused) {
        batch.put(space, key(batch.size()), VALUE);
        assertThrows(InvalidArgumentException.class, change);
      }
      assertThrows(NullPointerException.class, () -> batch.put(space, ByteBuffer.wrap(KEY), null));
      assertThrows(NullPointerException.class, () -> batch.put(space, KEY, VALUE, null));
      db.commit(batch);
    }
    assertEquals(
        IntStream.range(0, 4).mapToObj(i -> new Entry(key(i), VALUE)).toList(), contents());
  }

  @Test
  void anOverfullBatchCommitsNothingUntilItIsCleared() {
    try (Batch batch = new Batch()) {
      byte[] empty = {};
      for (int i = 0; i < 4_000_001; i++) {
        batch.put(space, empty, empty);
      }
      assertThrows(InvalidArgumentException.class, () -> db.commit(batch));
      assertThrows(InvalidArgumentException.class, () -> db.commit(batch));
      batch.clear();
      batch.put(space, KEY, VALUE);
      db.commit(batch);
    }
    assertEquals(List.of(new Entry(KEY, VALUE)), contents());
  }

  @Test
  void threadsTakeTurnsOnOneBatch() throws Exception {
    try (Batch batch = new Batch()) {
      inThreads(
          4,
          thread ->
              IntStream.range(0, 2000).forEach(i -> batch.put(space, key(4 * i + thread), VALUE)));
      db.commit(batch);
    }
    assertEquals(8000, contents().size());
  }

  @Test
  void transactRetriesAConflictButNotAnException() {
    var runs = new AtomicInteger();
    space.addAndGet(KEY, 1);
    long seen =
        db.transact(transaction -> {
          long count = MergeOp.decode(transaction.get(space, KEY));
          transaction.put(space, KEY, MergeOp.encode(count * 10));
          if (runs.incrementAndGet() == 1) {
            space.addAndGet(KEY, 1);
          }
          return count;
        });
    assertEquals(List.of(2L, 20L), List.of(seen, space.addAndGet(KEY, 0)));

    assertThrows(
        IllegalStateException.class,
        () ->
            db.transact(transaction -> {
              transaction.delete(space, KEY);
              throw new IllegalStateException();
            }));
    assertTrue(space.contains(KEY));
  }
}
