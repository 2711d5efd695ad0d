package dev.neap;

import dev.neap.ExclusiveHandle.Lease;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Changes that {@link Database#commit(Batch)} applies in order and atomically.
 *
 * <pre>{@code
 * try (Batch batch = new Batch()) {
 *   batch.put(users, id, name);
 *   batch.delete(invitations, id);
 *   db.commit(batch);
 * }
 * }</pre>
 */
public final class Batch extends Changes {
  /** Makes an empty batch. */
  public Batch() {
    super("batch", Jni.batchNew(), Jni::batchFree, Jni::batchAddChanges, null);
  }

  /** Removes every key in a range, including those put earlier in this batch. */
  public void deleteRange(Space space, Range range) {
    try (Lease lease = handle.lease()) {
      long batch = lease.handle();
      staging.bypass(
          batch,
          space,
          call ->
              Jni.batchDeleteRange(
                  batch,
                  call.handle(),
                  call.pass(range.lower),
                  range.lower.length,
                  call.pass(range.upper),
                  range.upper.length,
                  range.deleteFlags()));
    }
  }

  /** Combines an operand with what a key holds after this batch's earlier changes. */
  public void merge(Space space, byte[] key, MergeOp op, byte[] operand) {
    try (Lease lease = handle.lease()) {
      long batch = lease.handle();
      if (!op.accepts(operand) || !offer(batch, space, Abi.CHANGE_MERGE, op.code, key, operand)) {
        staging.bypass(
            batch,
            space,
            call ->
                Jni.batchMerge(
                    batch,
                    call.handle(),
                    call.pass(key),
                    key.length,
                    op.code,
                    call.pass(operand),
                    operand.length));
      }
    }
  }

  /**
   * Adds the condition that, just before the commit, a key holds {@code value}, or is absent if
   * that is null. A condition is not among the batch's changes.
   */
  public void require(Space space, byte[] key, byte[] value) {
    try (Lease lease = handle.lease()) {
      long batch = lease.handle();
      if (!offer(batch, space, Abi.CHANGE_REQUIRE, 0, key, value)) {
        staging.bypass(
            batch,
            space,
            call ->
                Jni.batchRequire(
                    batch,
                    call.handle(),
                    call.pass(key),
                    key.length,
                    call.passOrAbsent(value),
                    Call.lengthOrAbsent(value)));
      }
    }
  }

  /** Returns the number of changes. */
  public int size() {
    try (Lease lease = flushed()) {
      return Jni.batchCount(lease.handle());
    }
  }

  /** Returns the length of all keys, bounds and values together, those of conditions too. */
  public long sizeBytes() {
    try (Lease lease = flushed()) {
      return Jni.batchSizeBytes(lease.handle());
    }
  }

  /** Returns copies of the changes, in order. */
  public List<Change> changes() {
    try (Lease lease = flushed();
        Call call = SharedHandle.NULL.enter()) {
      int count = Jni.batchCount(lease.handle());
      Memory out = call.output((long) count * Abi.DESCRIBED_SIZE);
      Jni.batchChanges(lease.handle(), out.address(), count);
      var changes = new ArrayList<Change>(count);
      for (int at = 0; changes.size() < count; at += Abi.DESCRIBED_SIZE) {
        byte[] space = out.referencedBytes(at + Abi.DESCRIBED_SPACE);
        byte[] key = out.referencedBytes(at + Abi.DESCRIBED_KEY);
        changes.add(
            Change.read(out, at, space, key, out.referencedBytes(at + Abi.DESCRIBED_VALUE)));
      }
      return changes;
    }
  }

  /** Empties the batch, but keeps its memory for reuse. */
  public void clear() {
    try (Lease lease = handle.lease()) {
      staging.clear();
      Jni.batchClear(lease.handle());
    }
  }

  @Override
  void putOne(
      long batch, long space, long key, int keyLen, long value, int valueLen, Expiry expiry) {
    Jni.batchPut(batch, space, key, keyLen, value, valueLen, expiry.kind, expiry.millis);
  }

  @Override
  void deleteOne(long batch, long space, long key, int keyLen) {
    Jni.batchDelete(batch, space, key, keyLen);
  }

  private boolean offer(long batch, Space space, int kind, int mode, byte[] key, byte[] value) {
    ByteBuffer wrapped = value == null ? null : ByteBuffer.wrap(value);
    return staging.offer(batch, space, kind, mode, Expiry.UNSET, ByteBuffer.wrap(key), wrapped);
  }
}
