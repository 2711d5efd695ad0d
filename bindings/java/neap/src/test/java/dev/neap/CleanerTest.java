package dev.neap;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.ref.WeakReference;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class CleanerTest extends Fixture {
  private static boolean isLocked(Path path) {
    try {
      Database.open(path).close();
      return false;
    } catch (LockedException e) {
      return true;
    }
  }

  /** Returns when the cleaner has had two whole collections' worth of work. */
  private static void letTheCleanerRun() throws InterruptedException {
    for (int i = 0; i < 2; i++) {
      var freed = new AtomicBoolean();
      new SharedHandle("marker", 1, address -> freed.set(true), null).checkOpen();
      collectUntil(freed::get);
    }
  }

  private static void openAndForget(Path path) {
    var self = new AtomicReference<Database>();
    self.set(Database.open(path, BUFFERED.withListener((level, message) -> self.get())));
    Space forgotten = self.get().space("space");
    forgotten.setMergeOperator((key, value, operand) -> forgotten.get(key));
    forgotten.setFilter(candidate -> !forgotten.contains(candidate.key()));
    forgotten.put(KEY, VALUE);
  }

  @Test
  void aForgottenDatabaseClosesEvenIfItsCallbacksReferToIt() throws Exception {
    Path path = folder.resolve("forgotten");
    openAndForget(path);
    collectUntil(() -> !isLocked(path));
    try (Database reopened = Database.open(path)) {
      assertArrayEquals(VALUE, reopened.space("space").get(KEY));
    }
  }

  @Test
  void eachChildKeepsItsDatabaseOpen() throws Exception {
    List<Function<Database, Object>> makers =
        List.of(
            parent -> parent.space("space"),
            parent -> parent.space("space").scan(Range.all()),
            parent -> parent.snapshot(),
            parent -> parent.begin(),
            parent -> parent.consumer("consumer"));
    Path path = folder.resolve("parent");
    for (Function<Database, Object> maker : makers) {
      var child = new AtomicReference<>(maker.apply(Database.open(path)));
      letTheCleanerRun();
      assertTrue(isLocked(path), child.get().getClass().getName());
      child.set(null);
      collectUntil(() -> !isLocked(path));
    }
  }

  @Test
  void aSpaceKeepsItsCallbacks() throws Exception {
    Path path = folder.resolve("kept");
    var kept = new AtomicReference<>(Database.open(path).space("space"));
    kept.get().setMergeOperator(constant(VALUE));
    letTheCleanerRun();
    assertArrayEquals(VALUE, kept.getAndSet(null).mergeAndGet(KEY, MergeOp.CUSTOM, KEY));
    collectUntil(() -> !isLocked(path));
  }

  @Test
  void forgottenReadersLetGoOfTheirFiles() throws Exception {
    List<Supplier<Object>> makers =
        List.of(
            () -> db.snapshot().view(space),
            () -> space.scan(Range.all()),
            () -> space.pin(KEY),
            db::begin);
    for (Supplier<Object> maker : makers) {
      space.put(KEY, noise(1 << 20));
      var reader = new AtomicReference<>(maker.get());
      space.delete(KEY);
      assertTrue(holdsTheValue(), reader.get().getClass().getName());
      reader.set(null);
      collectUntil(() -> !holdsTheValue());
    }
  }

  @Test
  void closingASnapshotReleasesItsViewsAtOnce() {
    space.put(KEY, noise(1 << 20));
    Snapshot snapshot = db.snapshot();
    SpaceView view = snapshot.view(space);
    space.delete(KEY);
    assertTrue(holdsTheValue());
    snapshot.close();
    assertFalse(holdsTheValue());
    assertThrows(ClosedException.class, () -> view.get(KEY));
  }

  @Test
  void aReplacedCallbackIsCollected() throws Exception {
    var captured = new AtomicReference<>(VALUE.clone());
    var watch = new WeakReference<>(captured.get());
    space.setMergeOperator(constant(captured.getAndSet(null)));
    letTheCleanerRun();
    assertNotNull(watch.get());
    space.setMergeOperator(constant(KEY));
    collectUntil(() -> watch.get() == null);
  }

  private static MergeOperator constant(byte[] result) {
    return (key, value, operand) -> result;
  }

  private boolean holdsTheValue() {
    db.reclaim();
    return db.usage().heldBytes() >= 1 << 20;
  }
}
