package dev.neap;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.System.Logger.Level;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class CallbackTest extends Fixture {
  private final RuntimeException failure = new IllegalStateException("from the callback");
  private final Queue<Throwable> uncaught = new ConcurrentLinkedQueue<>();

  @BeforeEach
  void catchUncaught() {
    Thread.setDefaultUncaughtExceptionHandler((thread, e) -> uncaught.add(e));
  }

  @AfterEach
  void stopCatching() {
    Thread.setDefaultUncaughtExceptionHandler(null);
  }

  private static byte[] overflow(byte[] key, byte[] value, byte[] operand) {
    return overflow(operand, key, value).clone();
  }

  private Throwable causeOfRefusedMerge(MergeOperator operator) {
    space.setMergeOperator(operator);
    return assertThrows(CallbackException.class, () -> space.merge(KEY, MergeOp.CUSTOM, VALUE))
        .getCause();
  }

  @Test
  void whatAMergeOperatorThrowsComesBackAndRefusesTheCommit() {
    assertInstanceOf(StackOverflowError.class, causeOfRefusedMerge(CallbackTest::overflow));
    assertInstanceOf(
        NullPointerException.class, causeOfRefusedMerge((key, value, operand) -> null));
    assertSame(
        failure,
        causeOfRefusedMerge((key, value, operand) -> {
          throw failure;
        }));
    try (Batch batch = new Batch()) {
      batch.put(space, key(1), VALUE);
      batch.merge(space, KEY, MergeOp.CUSTOM, VALUE);
      assertSame(failure, assertThrows(CallbackException.class, () -> db.commit(batch)).getCause());
    }
    assertEquals(List.of(), contents());
    assertEquals(1, space.addAndGet(KEY, 1));
    assertEquals(List.of(), List.copyOf(uncaught));
  }

  @Test
  void aCallbackMayReadButNotWriteOrClose() {
    space.put(key(1), VALUE);
    space.setMergeOperator((key, value, operand) -> {
      assertThrows(InvalidArgumentException.class, () -> space.put(key, operand));
      assertThrows(InvalidArgumentException.class, db::close);
      return space.get(operand);
    });
    assertArrayEquals(VALUE, space.mergeAndGet(KEY, MergeOp.CUSTOM, key(1)));
    assertArrayEquals(VALUE, space.get(KEY));
  }

  @Test
  void aCallbackCannotPullTheBatchFromUnderItsCommit() {
    Batch batch = new Batch();
    space.setMergeOperator((key, value, operand) -> {
      assertThrows(InvalidArgumentException.class, batch::clear);
      batch.close();
      return operand;
    });
    // More than JNI allows of local references, were any leaked.
    IntStream.range(0, 500).forEach(i -> batch.merge(space, key(i), MergeOp.CUSTOM, VALUE));
    db.commit(batch);
    assertEquals(500, contents().size());
    assertThrows(ClosedException.class, batch::size);
  }

  @Test
  void aFilterThatThrowsKeepsItsKeysAndIsReported() throws Exception {
    List<Entry> entries = fill(IntStream.range(0, 100));
    space.setFilter(candidate -> {
      throw failure;
    });
    await(() -> !uncaught.isEmpty());
    assertSame(failure, assertThrows(CallbackException.class, db::reclaim).getCause());
    assertEquals(entries, contents());
    assertEquals(List.of(failure), List.copyOf(uncaught));
  }

  @Test
  void theEnginesThreadsAreDaemonsThatEndWithTheDatabase() throws Exception {
    var thread = new CompletableFuture<Thread>();
    var escaped = new CompletableFuture<Candidate>();
    space.put(KEY, VALUE);
    space.setFilter(candidate -> {
      thread.complete(Thread.currentThread());
      escaped.complete(candidate);
      return false;
    });
    assertEquals("neap-background", thread.get().getName());
    assertTrue(thread.get().isDaemon());
    db.close();
    thread.get().join();
    assertThrows(ClosedException.class, escaped.get()::value);
  }

  @Test
  void aListenerThatThrowsStopsNothing() {
    Queue<Level> levels = new ConcurrentLinkedQueue<>();
    DatabaseListener listener =
        (level, message) -> {
          levels.add(level);
          throw failure;
        };
    try (Database heard = Database.open(folder.resolve("heard"), BUFFERED.withListener(listener))) {
      assertEquals(1, heard.space("space").addAndGet(KEY, 1));
    }
    assertTrue(levels.contains(Level.INFO));
    assertEquals(Collections.nCopies(levels.size(), failure), List.copyOf(uncaught));
  }
}
