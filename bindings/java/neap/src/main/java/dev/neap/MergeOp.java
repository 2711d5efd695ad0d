package dev.neap;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** How a merge combines its operand with a key's value. */
public enum MergeOp {
  /** Their sum, as {@linkplain #encode integers}. It wraps, and an absent value is zero. */
  ADD(Abi.MERGE_ADD),

  /** The greater, as unsigned {@linkplain #encode integers}. */
  MAX(Abi.MERGE_MAX),

  /** The value followed by the operand. An absent value is empty. */
  APPEND(Abi.MERGE_APPEND),

  /** Whatever the space's {@link MergeOperator} says. */
  CUSTOM(Abi.MERGE_CUSTOM);

  final int code;

  MergeOp(int code) {
    this.code = code;
  }

  /** Returns an integer as {@link #ADD} and {@link #MAX} take it: eight little-endian bytes. */
  public static byte[] encode(long integer) {
    return ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN).putLong(integer).array();
  }

  /** Returns the integer that {@link #ADD} or {@link #MAX} has stored. */
  public static long decode(byte[] value) {
    if (value.length != Long.BYTES) {
      throw new InvalidArgumentException("an integer has 8 bytes, not " + value.length);
    }
    return ByteBuffer.wrap(value).order(ByteOrder.LITTLE_ENDIAN).getLong();
  }

  static MergeOp of(int code) {
    return Arrays.stream(values()).filter(op -> op.code == code).findAny().orElseThrow();
  }

  boolean accepts(byte[] operand) {
    return operand.length == Long.BYTES || this == APPEND || this == CUSTOM;
  }
}
