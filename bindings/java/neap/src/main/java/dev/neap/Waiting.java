package dev.neap;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import java.util.function.Predicate;

/** Waits in C, in a way that can be interrupted. */
final class Waiting {
  /** C cannot be interrupted, so it is asked to wait this long at most. */
  private static final long SLICE_MILLIS = 50;

  private Waiting() {}

  /** Calls {@code read} with a time in milliseconds, until it gives something or time is up. */
  static <T> List<T> poll(Duration timeout, LongFunction<List<T>> read)
      throws InterruptedException {
    return poll(timeout, read, List::isEmpty);
  }

  /** The same for a read of any kind. */
  static <T> T poll(Duration timeout, LongFunction<T> read, Predicate<T> isNothing)
      throws InterruptedException {
    long timeoutMillis = Math.max(0, TimeUnit.MILLISECONDS.convert(timeout));
    long start = System.nanoTime();
    long leftMillis = timeoutMillis;
    T result;
    do {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      result = read.apply(Math.min(leftMillis, SLICE_MILLIS));
      leftMillis = timeoutMillis - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
    } while (isNothing.test(result) && leftMillis > 0);
    return result;
  }
}
