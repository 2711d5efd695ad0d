package dev.neap;

import dev.neap.ExclusiveHandle.Lease;
import java.nio.ByteBuffer;
import java.util.function.LongConsumer;

/**
 * Writes to any spaces of one database, which take effect together or not at all: what a {@link
 * Batch} and a {@link Transaction} have in common.
 *
 * <p>A change that is refused is left out. Going past 2 GiB or four million changes may be reported
 * by a later call; then nothing can be committed.
 */
public abstract sealed class Changes implements AutoCloseable permits Batch, Transaction {
  final ExclusiveHandle handle;
  final Staging staging;

  Changes(String kind, long address, LongConsumer free, Staging.Sink sink, Object dependency) {
    staging = new Staging(sink);
    Memory memory = staging.memory();
    handle = new ExclusiveHandle(kind, address, free.andThen(freed -> memory.free()), dependency);
  }

  /** Sets a key to a value. It expires if its space has a time to live. */
  public final void put(Space space, byte[] key, byte[] value) {
    put(space, key, value, Expiry.UNSET);
  }

  /** Sets a key to a value. It expires if its space has a time to live. */
  public final void put(Space space, ByteBuffer key, ByteBuffer value) {
    put(space, key, value, Expiry.UNSET);
  }

  /** Sets a key to a value until it expires. */
  public final void put(Space space, byte[] key, byte[] value, Expiry expiry) {
    put(space, ByteBuffer.wrap(key), ByteBuffer.wrap(value), expiry);
  }

  /** Sets a key to a value until it expires. */
  public final void put(Space space, ByteBuffer key, ByteBuffer value, Expiry expiry) {
    int keyLength = key.remaining();
    int valueLength = value.remaining();
    try (Lease lease = handle.lease()) {
      long target = lease.handle();
      if (!staging.offer(target, space, Abi.CHANGE_PUT, 0, expiry, key, value)) {
        staging.bypass(
            target,
            space,
            call ->
                putOne(
                    target,
                    call.handle(),
                    call.pass(key, keyLength),
                    keyLength,
                    call.pass(value, valueLength),
                    valueLength,
                    expiry));
      }
    }
  }

  /** Removes a key. */
  public final void delete(Space space, byte[] key) {
    delete(space, ByteBuffer.wrap(key));
  }

  /** Removes a key. */
  public final void delete(Space space, ByteBuffer key) {
    int keyLength = key.remaining();
    try (Lease lease = handle.lease()) {
      long target = lease.handle();
      if (!staging.offer(target, space, Abi.CHANGE_DELETE, 0, Expiry.UNSET, key, null)) {
        staging.bypass(
            target,
            space,
            call -> deleteOne(target, call.handle(), call.pass(key, keyLength), keyLength));
      }
    }
  }

  /** Releases it, and discards whatever has not been committed. */
  @Override
  public final void close() {
    handle.close();
  }

  abstract void putOne(
      long target, long space, long key, int keyLen, long value, int valueLen, Expiry expiry);

  abstract void deleteOne(long target, long space, long key, int keyLen);

  /** Takes the lease, and brings C up to date. */
  final Lease flushed() {
    Lease lease = handle.lease();
    try {
      staging.flush(lease.handle());
      return lease;
    } catch (RuntimeException | Error e) {
      lease.close();
      throw e;
    }
  }
}
