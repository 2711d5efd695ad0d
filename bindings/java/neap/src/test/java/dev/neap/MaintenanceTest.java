package dev.neap;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class MaintenanceTest extends Fixture {
  private interface LongCall {
    void run(ProgressListener listener) throws Exception;
  }

  private List<LongCall> longCalls;

  @BeforeEach
  void makeCalls() throws InterruptedException {
    space.put(KEY, VALUE);
    Path idle = folder.resolve("idle");
    db.backup(idle);
    longCalls =
        List.of(
            db::verify,
            listener -> db.backup(emptyFolder(), Linking.NEVER, listener),
            listener -> Database.repair(idle, emptyFolder(), listener));
  }

  private Path emptyFolder() throws Exception {
    return Files.createTempDirectory(folder, null);
  }

  /** Acts at the last report, or else at the first. */
  private static ProgressListener acting(boolean atEnd, Runnable action) {
    return (done, total) -> {
      if ((done == total) == atEnd) {
        action.run();
      }
      return true;
    };
  }

  @Test
  void aListenerCancelsAndCannotBeNull() {
    for (LongCall call : longCalls) {
      assertThrows(CancelledException.class, () -> call.run((done, total) -> false));
      assertThrows(NullPointerException.class, () -> call.run(null));
    }
  }

  @Test
  void anInterruptStopsACallOrStaysPending() throws Exception {
    for (LongCall call : longCalls) {
      Runnable interrupt = Thread.currentThread()::interrupt;
      assertThrows(InterruptedException.class, () -> call.run(acting(false, interrupt)));
      assertFalse(Thread.interrupted());
      call.run(acting(true, interrupt));
      assertTrue(Thread.interrupted());
    }
  }

  @Test
  void anInterruptedThreadStartsNothing() {
    Thread.currentThread().interrupt();
    assertThrows(InterruptedException.class, () -> db.backup(folder.resolve("copy")));
    assertFalse(Files.exists(folder.resolve("copy")));
  }

  @Test
  void whatAListenerThrowsReachesTheCaller() {
    var thrown = new AssertionError("from the listener");
    Runnable fail =
        () -> {
          throw thrown;
        };
    for (LongCall call : longCalls) {
      for (ProgressListener listener : List.of(acting(false, fail), acting(true, fail))) {
        assertSame(
            thrown, assertThrows(CallbackException.class, () -> call.run(listener)).getCause());
      }
    }
  }

  @Test
  void aListenerSurvivesACollectionAndMayWrite() throws Exception {
    Runnable write = () -> space.merge(KEY, MergeOp.APPEND, bytes("+"));
    for (LongCall call : longCalls) {
      call.run((done, total) -> {
        System.gc();
        return acting(true, write).onProgress(done, total);
      });
    }
    assertArrayEquals(bytes("value+++"), space.get(KEY));
  }

  @Test
  void aListenerMayCloseTheDatabase() {
    assertThrows(
        ClosedException.class,
        () -> db.backup(emptyFolder(), Linking.NEVER, acting(false, db::close)));
  }

  @Test
  void lostKeysAreEqualIfTheirBytesAre() {
    Finding lost = new Finding.LostKey("s", key(1), "why");
    assertEquals(lost, new Finding.LostKey("s", key(1), "why"));
    assertEquals(lost.hashCode(), new Finding.LostKey("s", key(1), "why").hashCode());
    assertNotEquals(lost, new Finding.LostKey("s", key(2), "why"));
  }
}
