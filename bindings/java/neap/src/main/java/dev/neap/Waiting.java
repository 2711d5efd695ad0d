package dev.neap;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;

/** Waits in C, in a way that can be interrupted. */
final class Waiting {
  /** C cannot be interrupted, so it is asked to wait this long at most. */
  private static final long SLICE_MILLIS = 50;

  private Waiting() {}

  /** Calls {@code read} with a time in milliseconds, until it gives something or time is up. */
  static <T> List<T> poll(Duration timeout, LongFunction<List<T>> read)
      throws InterruptedException {
    long timeoutMillis = Math.max(0, TimeUnit.MILLISECONDS.convert(timeout));
    long start = System.nanoTime();
    long leftMillis = timeoutMillis;
    List<T> items;
    do {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      items = read.apply(Math.min(leftMillis, SLICE_MILLIS));
      leftMillis = timeoutMillis - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
    } while (items.isEmpty() && leftMillis > 0);
    return items;
  }
}
