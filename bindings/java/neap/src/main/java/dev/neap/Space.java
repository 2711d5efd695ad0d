package dev.neap;

import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.Set;

/**
 * A named, ordered map from keys to values. It needs no closing, and threads may share it.
 *
 * <p>Each write is a commit of its own, with the durability of the database.
 */
public final class Space extends SpaceView {
  /** The most bytes in a key. */
  public static final int MAX_KEY_BYTES = Abi.MAX_KEY_BYTES;

  /** The most bytes in a value. */
  public static final int MAX_VALUE_BYTES = Abi.MAX_VALUE_BYTES;

  private final Set<Callback> callbacks;

  Space(long address, SharedHandle database, Set<Callback> callbacks) {
    super("space", address, database);
    this.callbacks = callbacks;
  }

  /** Sets a key to a value. It expires if the space has a time to live. */
  public void put(byte[] key, byte[] value) {
    put(key, value, Expiry.UNSET);
  }

  /** Sets a key to a value. It expires if the space has a time to live. */
  public void put(ByteBuffer key, ByteBuffer value) {
    put(key, value, Expiry.UNSET);
  }

  /** Sets a key to a value until it expires. */
  public void put(byte[] key, byte[] value, Expiry expiry) {
    put(ByteBuffer.wrap(key), ByteBuffer.wrap(value), expiry);
  }

  /** Sets a key to a value until it expires. */
  public void put(ByteBuffer key, ByteBuffer value, Expiry expiry) {
    int keyLength = key.remaining();
    int valueLength = value.remaining();
    try (Call call = handle.enter()) {
      Jni.put(
          call.handle(),
          call.pass(key, keyLength),
          keyLength,
          call.pass(value, valueLength),
          valueLength,
          expiry.kind,
          expiry.millis);
    }
  }

  /** Removes a key, if it is there. */
  public void delete(byte[] key) {
    delete(ByteBuffer.wrap(key));
  }

  /** Removes a key, if it is there. */
  public void delete(ByteBuffer key) {
    int keyLength = key.remaining();
    try (Call call = handle.enter()) {
      Jni.delete(call.handle(), call.pass(key, keyLength), keyLength);
    }
  }

  /** Removes every key in a range, in a time that does not depend on their number. */
  public void deleteRange(Range range) {
    try (Call call = handle.enter()) {
      Jni.deleteRange(
          call.handle(),
          call.pass(range.lower),
          range.lower.length,
          call.pass(range.upper),
          range.upper.length,
          range.deleteFlags());
    }
  }

  /** Removes every key, in a time that does not depend on their number. */
  public void clear() {
    try (Call call = handle.enter()) {
      Jni.spaceClear(call.handle());
    }
  }

  /**
   * Sets a key to {@code value} if it holds {@code expected}, atomically, and says whether it did.
   * For either, null means that the key is absent.
   */
  public boolean compareAndSet(byte[] key, byte[] expected, byte[] value) {
    try (Call call = handle.enter()) {
      return Jni.compareAndSwap(
          call.handle(),
          call.pass(key),
          key.length,
          call.passOrAbsent(expected),
          Call.lengthOrAbsent(expected),
          call.passOrAbsent(value),
          Call.lengthOrAbsent(value));
    }
  }

  /** Combines an operand with the value of a key, atomically. The key keeps its expiry. */
  public void merge(byte[] key, MergeOp op, byte[] operand) {
    try (Call call = handle.enter()) {
      Callback.reporting(() ->
          Jni.merge(
              call.handle(),
              call.pass(key),
              key.length,
              op.code,
              call.pass(operand),
              operand.length));
    }
  }

  /** As {@link #merge}, and returns the new value. */
  public byte[] mergeAndGet(byte[] key, MergeOp op, byte[] operand) {
    try (Call call = handle.enter()) {
      return Callback.reporting(() ->
          Jni.mergeAndGet(
              call.handle(),
              call.pass(key),
              key.length,
              op.code,
              call.pass(operand),
              operand.length));
    }
  }

  /** Adds to a counter with {@link MergeOp#ADD}, and returns the sum. */
  public long addAndGet(byte[] key, long delta) {
    return MergeOp.decode(mergeAndGet(key, MergeOp.ADD, MergeOp.encode(delta)));
  }

  /** Sets or replaces what works out {@link MergeOp#CUSTOM}, until the database closes. */
  public void setMergeOperator(MergeOperator operator) {
    try (Call call = handle.enter()) {
      Jni.setMergeOperator(
          call.handle(), Callback.register(Objects.requireNonNull(operator), callbacks));
    }
  }

  /**
   * Sets or replaces the filter, until the database closes. Soon after, again as writes add up, and
   * in {@link Database#reclaim}, it is shown all the keys in order.
   */
  public void setFilter(Filter filter) {
    try (Call call = handle.enter()) {
      Jni.setFilter(call.handle(), Callback.register(Objects.requireNonNull(filter), callbacks));
    }
  }

  /** Removes the filter, if there is one, and waits for it if it is running. */
  public void removeFilter() {
    try (Call call = handle.enter()) {
      Jni.removeFilter(call.handle());
    }
  }

  /** Returns the options that are stored with the space. */
  public SpaceOptions options() {
    try (Call call = handle.enter()) {
      byte[] text = call.fetch((out, room) -> Jni.spaceOptions(call.handle(), out, room));
      return new SpaceOptions(OptionText.parse(Text.decode(text)));
    }
  }

  /** Returns the space's share of the database's files. */
  public Usage usage() {
    try (Call call = handle.enter()) {
      return Usage.fetch(call, out -> Jni.spaceUsage(call.handle(), out));
    }
  }
}
