package dev.neap;

import dev.neap.ExclusiveHandle.Lease;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Function;

/**
 * Makes the shipments that one backup needs, for {@link Database#apply(byte[])}. Each is about 1
 * MiB of commits at most, or one that is longer, or only the news that more are confirmed. The
 * first is ready at once.
 *
 * <p>To stop a thread that waits on a shipper, interrupt it, or close the shipper or the database.
 * Once the database's role or epoch has changed, reading throws {@link SupersededException}. If the
 * next commits are no longer in the log, it throws {@link FellBehindException}.
 */
public final class Shipper implements AutoCloseable {
  private static final Duration FOREVER = Duration.ofNanos(Long.MAX_VALUE);

  private final ExclusiveHandle handle;
  private final SharedHandle database;
  private volatile long position;

  // What C has lent, until a caller has taken it. The handle's lease guards these.
  private long pendingAddress;
  private long pendingBytes;

  Shipper(long address, SharedHandle database) {
    this.position = Jni.shipperPosition(address);
    this.handle = new ExclusiveHandle("shipper", address, Jni::shipperFree, database);
    this.database = database;
  }

  /**
   * Waits for the next shipment, and returns it.
   *
   * @throws InterruptedException if the thread is interrupted; no shipment is lost
   */
  public byte[] take() throws InterruptedException {
    return poll(FOREVER);
  }

  /**
   * As {@link #take()}, but puts the shipment in a buffer, and returns its length.
   *
   * @throws BufferTooSmallException if it does not fit; it is then left for the next call
   */
  public int take(ByteBuffer target) throws InterruptedException {
    return poll(target, FOREVER);
  }

  /** As {@link #take()}, but returns null if there is no shipment in time. */
  public byte[] poll(Duration timeout) throws InterruptedException {
    return await(
        timeout,
        shipment -> {
          byte[] copy = new byte[shipment.remaining()];
          shipment.get(copy);
          return copy;
        });
  }

  /** As {@link #take(ByteBuffer)}, but returns -1 if there is no shipment in time. */
  public int poll(ByteBuffer target, Duration timeout) throws InterruptedException {
    Objects.requireNonNull(target);
    return Objects.requireNonNullElse(await(timeout, shipment -> deliver(shipment, target)), -1);
  }

  /** Returns the sequence number of the last commit that has been taken. It never waits. */
  public long position() {
    handle.checkOpen();
    return position;
  }

  /** Releases the shipper, and keeps no more log for it. */
  @Override
  public void close() {
    handle.close();
  }

  private static int deliver(ByteBuffer shipment, ByteBuffer target) {
    int length = shipment.remaining();
    if (length > target.remaining()) {
      throw new BufferTooSmallException(length, target.remaining());
    }
    target.put(shipment);
    return length;
  }

  private <T> T await(Duration timeout, Function<ByteBuffer, T> taker) throws InterruptedException {
    return Waiting.poll(timeout, millis -> read(millis, taker), Objects::isNull);
  }

  /** Returns null if no shipment comes. One for which {@code taker} throws stays pending. */
  private <T> T read(long timeoutMillis, Function<ByteBuffer, T> taker) {
    try (Lease lease = handle.lease();
        Call call = database.enter()) {
      if (pendingBytes == 0) {
        Memory lent = call.allocate(Abi.BYTES_SIZE);
        if (!Jni.shipperRead(lease.handle(), timeoutMillis, lent.address())) {
          return null;
        }
        pendingAddress = lent.buffer().getLong(0);
        pendingBytes = lent.buffer().getLong(Abi.BYTES_LEN);
      }
      if (pendingBytes > Integer.MAX_VALUE) {
        throw new InvalidArgumentException(
            "a shipment of " + pendingBytes + " bytes is too long for Java; start from a copy");
      }
      T taken = taker.apply(Jni.wrap(pendingAddress, (int) pendingBytes));
      pendingBytes = 0;
      position = Jni.shipperPosition(lease.handle());
      return taken;
    }
  }
}
