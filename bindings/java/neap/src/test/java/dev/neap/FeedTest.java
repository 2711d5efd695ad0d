package dev.neap;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class FeedTest extends Fixture {
  private Feed feed;
  private Thread taker;

  @BeforeEach
  void openFeed() {
    feed = db.consumer("consumer");
  }

  /** Returns once another thread is waiting in the engine. */
  private Future<List<FeedEntry>> startTaking() throws InterruptedException {
    var task = new FutureTask<>(feed::take);
    taker = new Thread(task);
    taker.start();
    await(() ->
        Stream.of(taker.getStackTrace())
            .anyMatch(frame -> frame.getMethodName().equals("feedRead")));
    return task;
  }

  private static void assertEndsWith(Class<? extends Exception> type, Future<?> task) {
    assertInstanceOf(type, assertThrows(ExecutionException.class, task::get).getCause());
  }

  @Test
  void aWaitEndsWithAChangeOfAnySizeAndLetsOtherCallsIn() throws Exception {
    Future<List<FeedEntry>> taking = startTaking();
    feed.acknowledge(feed.position());
    byte[] value = noise(1 << 20);
    space.put(KEY, value);
    Change put = new Change(Change.Kind.PUT, "space", KEY, value, Expiry.NEVER, null);
    assertEquals(List.of(put), taking.get().stream().map(FeedEntry::change).toList());
  }

  @Test
  void anInterruptEndsAWaitAndLosesNothing() throws Exception {
    Future<?> taking = startTaking();
    taker.interrupt();
    assertEndsWith(InterruptedException.class, taking);

    space.put(KEY, VALUE);
    Thread.currentThread().interrupt();
    assertThrows(InterruptedException.class, feed::take);
    assertEquals(1, feed.poll(ChronoUnit.FOREVER.getDuration()).size());
    assertEquals(List.of(), feed.poll(Duration.ofSeconds(-1)));
  }

  @Test
  void closingTheFeedEndsAWait() throws Exception {
    Future<?> taking = startTaking();
    feed.close();
    assertEndsWith(ClosedException.class, taking);
  }

  @Test
  void closingTheDatabaseEndsAWait() throws Exception {
    Future<?> taking = startTaking();
    db.close();
    assertEndsWith(ClosedException.class, taking);
  }
}
