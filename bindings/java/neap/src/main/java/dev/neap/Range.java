package dev.neap;

import java.util.Arrays;

/** The keys from a lower bound up to, but not including, an upper one. It is immutable. */
public final class Range {
  private static final byte[] UNBOUNDED = {};

  final byte[] lower;
  final byte[] upper;
  final boolean isPrefix;

  private Range(byte[] lower, byte[] upper, boolean isPrefix) {
    this.lower = lower.clone();
    this.upper = upper;
    this.isPrefix = isPrefix;
  }

  /** Returns the range of all keys. */
  public static Range all() {
    return from(UNBOUNDED);
  }

  /** Returns the range from {@code lower} to the end. */
  public static Range from(byte[] lower) {
    return new Range(lower, UNBOUNDED, false);
  }

  /** Returns the range of the keys that are less than {@code upper}, which must not be empty. */
  public static Range below(byte[] upper) {
    return between(UNBOUNDED, upper);
  }

  /** Returns the range {@code lower <= key < upper}. The upper bound must not be empty. */
  public static Range between(byte[] lower, byte[] upper) {
    if (upper.length == 0) {
      throw new InvalidArgumentException("the upper bound is empty: Range.from reaches to the end");
    }
    return new Range(lower, upper.clone(), false);
  }

  /**
   * Returns the range of the keys that start with {@code prefix}. An empty prefix can be read but
   * not deleted, so that a slip cannot wipe a space.
   */
  public static Range prefix(byte[] prefix) {
    int length = prefix.length;
    while (length > 0 && prefix[length - 1] == (byte) 0xff) {
      length--;
    }
    byte[] successor = Arrays.copyOf(prefix, length);
    if (length > 0) {
      successor[length - 1]++;
    }
    return new Range(prefix, successor, true);
  }

  /** Returns a copy of the lower bound. */
  public byte[] lower() {
    return lower.clone();
  }

  /** Returns a copy of the upper bound, which is empty if the range reaches to the end. */
  public byte[] upper() {
    return upper.clone();
  }

  int deleteFlags() {
    if (isPrefix && lower.length == 0) {
      throw new InvalidArgumentException("the prefix is empty: Range.all deletes every key");
    }
    return upper.length == 0 ? Abi.DELETE_TO_END : 0;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Range that
        && Arrays.equals(lower, that.lower)
        && Arrays.equals(upper, that.upper);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(lower) + Arrays.hashCode(upper);
  }

  @Override
  public String toString() {
    return Text.describe(lower) + ".." + (upper.length == 0 ? "" : Text.describe(upper));
  }
}
