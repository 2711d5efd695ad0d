package dev.neap.streams;

import dev.neap.Batch;
import dev.neap.Database;
import dev.neap.Space;

/** Writes any number of entries to a space, in batches of a bounded size. */
final class Loader implements AutoCloseable {
  private static final int BATCH_BYTES = 256 << 10;

  /** About what a batch needs for an entry beside its key and value. */
  private static final int OVERHEAD_BYTES = 64;

  private final Database db;
  private final Space space;
  private final Batch batch = new Batch();
  private long pendingBytes;

  Loader(Database db, Space space) {
    this.db = db;
    this.space = space;
  }

  /** A null value deletes. */
  void put(byte[] key, byte[] value) {
    if (value == null) {
      batch.delete(space, key);
    } else {
      batch.put(space, key, value);
      pendingBytes += value.length;
    }
    pendingBytes += key.length + OVERHEAD_BYTES;
    if (pendingBytes >= BATCH_BYTES) {
      finish();
    }
  }

  /** Writes what is pending, which closing would discard. */
  void finish() {
    db.commit(batch);
    batch.clear();
    pendingBytes = 0;
  }

  @Override
  public void close() {
    batch.close();
  }
}
