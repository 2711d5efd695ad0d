package dev.neap;

import dev.neap.ExclusiveHandle.Lease;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * Reads and writes that take effect as if nothing else had run meanwhile, or not at all.
 *
 * <p>It takes no locks. Its reads see the moment at which it began, and its own writes. Committing
 * closes it, whatever the result; closing it first discards its writes.
 *
 * @see Database#transact
 */
public final class Transaction extends Changes {
  Transaction(long address, SharedHandle database) {
    super("transaction", address, Jni::transactionFree, Jni::transactionAddChanges, database);
  }

  /** Returns the value of a key, or null. The commit requires that it is still so. */
  public byte[] get(Space space, byte[] key) {
    return get(space, ByteBuffer.wrap(key));
  }

  /** Returns the value of a key, or null. The commit requires that it is still so. */
  public byte[] get(Space space, ByteBuffer key) {
    int keyLength = key.remaining();
    try (Lease lease = flushed();
        Call call = space.handle.enter()) {
      long passed = call.pass(key, keyLength);
      return call.fetch((out, room) ->
          Jni.transactionGet(lease.handle(), call.handle(), passed, keyLength, out, room));
    }
  }

  /** Returns what {@link #get(Space, byte[])} would for each key, in their order. */
  public List<byte[]> getAll(Space space, List<byte[]> keys) {
    try (Lease lease = flushed();
        Call call = space.handle.enter()) {
      MultiGet.Reader reader =
          (from, count, out, room, lens) ->
              Jni.transactionGetMany(lease.handle(), call.handle(), from, count, out, room, lens);
      return new MultiGet(call, keys, reader).finish();
    }
  }

  /**
   * Applies the writes, and returns the sequence number of the commit.
   *
   * @throws ConflictException if a key no longer holds what was read; run it again in a new one
   */
  public long commit() {
    return ConflictException.check(end(Durability.DEFAULT_FLAGS));
  }

  /** As {@link #commit()}, with a durability of its own. */
  public long commit(Durability durability) {
    return ConflictException.check(end(durability.flags));
  }

  /** Commits, and returns the sequence number, which is negative for a conflict. */
  long end(int flags) {
    try (Lease lease = handle.lease()) {
      // The lease keeps the handle until the commit is over.
      close();
      staging.flush(lease.handle());
      return Jni.transactionCommit(lease.handle(), flags);
    }
  }

  @Override
  void putOne(
      long target, long space, long key, int keyLen, long value, int valueLen, Expiry expiry) {
    Jni.transactionPut(target, space, key, keyLen, value, valueLen, expiry.kind, expiry.millis);
  }

  @Override
  void deleteOne(long target, long space, long key, int keyLen) {
    Jni.transactionDelete(target, space, key, keyLen);
  }
}
