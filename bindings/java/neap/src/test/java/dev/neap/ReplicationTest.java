package dev.neap;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ReplicationTest extends Fixture {
  private Database primary;
  private Database backup;
  private long epoch;
  private Shipper shipper;
  private Thread taker;

  @BeforeEach
  void openPair() {
    Options options =
        BUFFERED
            .withReplication(Replication.SYNC)
            .withConfirmTimeout(ChronoUnit.FOREVER.getDuration());
    primary = Database.open(folder.resolve("primary"), options);
    backup = Database.open(folder.resolve("backup"), options);
    epoch = primary.promote();
    shipper = primary.ship(backup.position());
  }

  @AfterEach
  void closePair() {
    shipper.close();
    primary.close();
    backup.close();
  }

  /** Returns once another thread is waiting in the engine for the second shipment. */
  private Future<byte[]> startTaking() throws InterruptedException {
    shipper.take();
    var task = new FutureTask<byte[]>(shipper::take);
    taker = new Thread(task);
    taker.start();
    await(() ->
        Stream.of(taker.getStackTrace())
            .anyMatch(frame -> frame.getMethodName().equals("shipperRead")));
    return task;
  }

  private static void assertEndsWith(Class<? extends Exception> type, Future<?> task) {
    assertInstanceOf(type, assertThrows(ExecutionException.class, task::get).getCause());
  }

  @Test
  void aWriteWaitsForTheTransport() {
    Future<?> transport =
        start(() -> {
          for (ByteBuffer buffer = ByteBuffer.allocateDirect(1 << 20); ; buffer.clear()) {
            shipper.take(buffer);
            primary.confirm(epoch, backup.apply(buffer.flip()));
          }
        });
    Space written = primary.space("space");
    for (int sequence = 2; sequence < 20; sequence++) {
      written.put(KEY, noise(1000 * sequence));
      assertEquals(sequence, backup.replica().sequence());
    }
    shipper.close();
    assertEndsWith(ClosedException.class, transport);
  }

  @Test
  void aShipmentThatDoesNotFitIsLeftForTheNextCall() throws Exception {
    Future<?> write = start(() -> primary.space("space"));
    await(() -> primary.replica().sequence() == 1);
    ByteBuffer small = ByteBuffer.allocate(8);
    int length =
        assertThrows(BufferTooSmallException.class, () -> shipper.take(small)).requiredBytes();
    assertEquals(0, small.position());
    assertEquals(0, shipper.position());

    ByteBuffer exact = ByteBuffer.allocate(length);
    assertEquals(length, shipper.take(exact));
    assertEquals(1, shipper.position());
    assertEquals(1, backup.apply(exact.flip()));
    assertEquals(-1, shipper.poll(small, Duration.ZERO));
    primary.demote();
    assertEndsWith(OutcomeUnknownException.class, write);
  }

  @Test
  void anInterruptEndsAWait() throws Exception {
    Future<?> taking = startTaking();
    taker.interrupt();
    assertEndsWith(InterruptedException.class, taking);
  }

  @Test
  void aDemotionEndsAWait() throws Exception {
    Future<?> taking = startTaking();
    primary.demote();
    assertEndsWith(SupersededException.class, taking);
  }

  @Test
  void closingTheDatabaseEndsAWait() throws Exception {
    Future<?> taking = startTaking();
    primary.close();
    assertEndsWith(ClosedException.class, taking);
  }

  @Test
  void anEpochIsPositive() {
    assertThrows(InvalidArgumentException.class, () -> backup.promote(0));
    assertThrows(InvalidArgumentException.class, () -> primary.confirm(-1, 0));
  }
}
