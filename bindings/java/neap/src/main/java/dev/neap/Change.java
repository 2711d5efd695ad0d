package dev.neap;

import java.util.Arrays;
import java.util.Objects;

/**
 * One change in a {@link Batch} or from a {@link Feed}. Changes are equal if their bytes are.
 *
 * @param kind what the change does
 * @param space the name of its space
 * @param key the key or lower bound, or empty
 * @param value the value, operand or upper bound, or empty
 * @param expiry when a put expires or a key expired; otherwise {@link Expiry#UNSET}
 * @param mergeOp how a merge combines; null for any other kind
 */
public record Change(
    Kind kind, String space, byte[] key, byte[] value, Expiry expiry, MergeOp mergeOp) {
  /** What a change does. Later versions may add kinds. */
  public enum Kind {
    /** Sets the key to the value until the expiry. A feed shows a merge's result as a put. */
    PUT,
    /** Removes the key. A feed shows a filter's drop as a delete. */
    DELETE,
    /** Removes the range from the key up to the value, or to the end if the value is empty. */
    DELETE_RANGE,
    /** Only in a batch: merges the value, as an operand, into the key. */
    MERGE,
    /** Only from a feed: the key, which held the value, was removed as its expiry had passed. */
    EXPIRED,
    /** Only from a feed: the space was created or its options changed. The value has their text. */
    SPACE_DEFINED,
    /** Only from a feed: the space was dropped. */
    SPACE_DROPPED
  }

  /** Reads the fields that a {@code neap_change} and a {@code neap_packed_change} start with. */
  static Change read(Memory memory, int offset, byte[] space, byte[] key, byte[] value) {
    Kind kind = kindOf(memory.buffer().getInt(offset));
    int mode = memory.buffer().getInt(offset + Abi.PACKED_MODE);
    Expiry expiry = Expiry.read(memory, offset + Abi.PACKED_EXPIRY);
    MergeOp op = kind == Kind.MERGE ? MergeOp.of(mode) : null;
    return new Change(kind, Text.decode(space), key, value, expiry, op);
  }

  private static Kind kindOf(int code) {
    return switch (code) {
      case Abi.CHANGE_PUT -> Kind.PUT;
      case Abi.CHANGE_DELETE -> Kind.DELETE;
      case Abi.CHANGE_DELETE_RANGE -> Kind.DELETE_RANGE;
      case Abi.CHANGE_MERGE -> Kind.MERGE;
      case Abi.CHANGE_EXPIRED -> Kind.EXPIRED;
      case Abi.CHANGE_SPACE_DEFINED -> Kind.SPACE_DEFINED;
      case Abi.CHANGE_SPACE_DROPPED -> Kind.SPACE_DROPPED;
      default -> throw new InternalException("a change has the unknown kind " + code);
    };
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Change that && Arrays.deepEquals(fields(), that.fields());
  }

  @Override
  public int hashCode() {
    return Arrays.deepHashCode(fields());
  }

  @Override
  public String toString() {
    return "%s in %s: %s (%s)"
        .formatted(kind, space, new Entry(key, value), Objects.requireNonNullElse(mergeOp, expiry));
  }

  private Object[] fields() {
    return new Object[] {kind, space, key, value, expiry, mergeOp};
  }
}
