package dev.neap;

import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongConsumer;

/** A handle that C lets one call use at a time. */
final class ExclusiveHandle extends Handle {
  /** Fair, or a thread that waits on a feed would keep an acknowledgement out for ever. */
  private final ReentrantLock lock = new ReentrantLock(true);

  private final Lease lease = new Lease();

  ExclusiveHandle(String kind, long address, LongConsumer free, Object dependency) {
    super(kind, address, free, dependency);
  }

  Lease lease() {
    if (lock.isHeldByCurrentThread()) {
      throw new InvalidArgumentException(
          "the " + kind + " is in use by the call that is running this callback");
    }
    lock.lock();
    if (isClosed()) {
      lease.close();
      throw closedException();
    }
    return lease;
  }

  @Override
  boolean isInUse() {
    return lock.isLocked();
  }

  /** The sole use of the handle, until it is closed. */
  final class Lease implements AutoCloseable {
    long handle() {
      return address;
    }

    @Override
    public void close() {
      lock.unlock();
      leave();
    }
  }
}
