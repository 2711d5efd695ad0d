package dev.neap;

import java.nio.ByteBuffer;
import java.util.function.Consumer;

/**
 * Gathers small changes to one space, so that they reach a batch or a transaction in bulk.
 *
 * <p>The first change to a space is not taken, nor is a large one: the caller hands those to C,
 * which refuses at once what is wrong with them. What is gathered can then be refused only for
 * overfilling the batch. It stays here in that case, so that nothing can be committed without it.
 *
 * <p>Only the holder of the target's lease may call.
 */
final class Staging {
  private static final int MAX_CHANGES = 256;
  private static final int TABLE_BYTES = MAX_CHANGES * Abi.PACKED_SIZE;

  /** Less than the longest key, so one that is too long is never gathered. */
  private static final int DATA_BYTES = 32 << 10;

  /** As {@code neap_batch_add_changes}. */
  interface Sink {
    void add(long target, long space, long bytes, int bytesLen, long changes, int count);
  }

  private final Sink sink;
  private final Memory memory = Memory.allocate(TABLE_BYTES + DATA_BYTES);
  private Space space;
  private int count;
  private int dataBytes;

  Staging(Sink sink) {
    this.sink = sink;
  }

  /** For the target's handle to free. */
  Memory memory() {
    return memory;
  }

  /** Gathers a change if it can. A null value is absent. */
  boolean offer(
      long target, Space to, int kind, int mode, Expiry expiry, ByteBuffer key, ByteBuffer value) {
    int keyBytes = key.remaining();
    int valueBytes = value == null ? 0 : value.remaining();
    if (space == null || to != space || (long) keyBytes + valueBytes > DATA_BYTES) {
      return false;
    }
    to.database.checkOpen();
    if (count == MAX_CHANGES || dataBytes + keyBytes + valueBytes > DATA_BYTES) {
      flush(target);
    }
    int entry = count * Abi.PACKED_SIZE;
    expiry.write(memory, entry + Abi.PACKED_EXPIRY);
    memory
        .buffer()
        .putInt(entry, kind)
        .putInt(entry + Abi.PACKED_MODE, mode)
        .putLong(entry + Abi.PACKED_KEY_LEN, keyBytes)
        .putLong(entry + Abi.PACKED_VALUE_LEN, value == null ? Abi.ABSENT : valueBytes);
    memory.put(TABLE_BYTES + dataBytes, key, keyBytes);
    if (valueBytes > 0) {
      memory.put(TABLE_BYTES + dataBytes + keyBytes, value, valueBytes);
    }
    dataBytes += keyBytes + valueBytes;
    count++;
    return true;
  }

  /** Hands over what is gathered, then one change by itself. */
  void bypass(long target, Space to, Consumer<Call> change) {
    flush(target);
    try (Call call = to.handle.enter()) {
      change.accept(call);
    }
    space = to;
  }

  void flush(long target) {
    if (count > 0) {
      try (Call call = space.handle.enter()) {
        long table = memory.address();
        sink.add(target, call.handle(), table + TABLE_BYTES, dataBytes, table, count);
      }
      count = 0;
      dataBytes = 0;
    }
  }

  void clear() {
    space = null;
    count = 0;
    dataBytes = 0;
  }
}
