package dev.neap;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.function.LongConsumer;

/**
 * Owns a C handle, and frees it once: when it is closed and no call is using it, or else when it
 * has been collected.
 *
 * <p>A call announces itself and then looks at {@code closed}; closing sets {@code closed} and then
 * looks for calls. So one of them sees the other, and whichever leaves last frees. Closing never
 * waits, so a callback may close anything without deadlock.
 */
abstract sealed class Handle permits SharedHandle, ExclusiveHandle {
  private static final Cleaner CLEANER = Cleaner.create(task -> new Thread(task, "neap-cleaner"));

  final long address;
  final String kind;
  private final Object dependency;
  private final Cleaner.Cleanable cleanable;
  private volatile boolean closed;

  /**
   * @param kind what messages call it
   * @param free must not refer to the handle's owner, or that is never collected
   * @param dependency stays reachable as long as the handle does; may be null
   */
  Handle(String kind, long address, LongConsumer free, Object dependency) {
    this.kind = kind;
    this.address = address;
    this.dependency = dependency;
    this.cleanable = CLEANER.register(this, () -> free.accept(address));
  }

  abstract boolean isInUse();

  final boolean isClosed() {
    return closed;
  }

  final void checkOpen() {
    if (closed) {
      throw closedException();
    }
  }

  final void close() {
    closed = true;
    leave();
  }

  /** Ends a call that is no longer announced, and keeps the cleaner away until then. */
  final void leave() {
    if (closed && !isInUse()) {
      cleanable.clean();
    }
    Reference.reachabilityFence(dependency);
    Reference.reachabilityFence(this);
  }

  final ClosedException closedException() {
    return new ClosedException("the " + kind + " is closed");
  }
}
