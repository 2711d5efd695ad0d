package dev.neap;

import java.util.Objects;

/** Which rows of a {@link Table} to read. It is immutable, and keys are strings or integers. */
public final class Query {
  private static final Query ALL = new Query(null, null, null, 20, 0);

  final String index;
  final byte[] hash;
  final byte[] start;
  final int limit;
  final int flags;

  private Query(String index, byte[] hash, byte[] start, int limit, int flags) {
    this.index = index;
    this.hash = hash;
    this.start = start;
    this.limit = limit;
    this.flags = flags;
  }

  /** Returns the query for every row, in the order of the table's keys and in pages of 20. */
  public static Query all() {
    return ALL;
  }

  /** Goes by a sub-index. Rows that lack its sort key come first, and ties in the table's order. */
  public Query index(String name) {
    return new Query(Objects.requireNonNull(name), hash, start, limit, flags);
  }

  /** Reads only the rows with this hash key. */
  public Query hash(Object key) {
    return new Query(index, encode(key), start, limit, flags);
  }

  /** Starts at this sort key, which is included in either direction. It needs a hash key. */
  public Query since(Object key) {
    return new Query(index, hash, encode(key), limit, flags & ~Abi.TABLE_RESUME);
  }

  /** Sets the most rows in a page. */
  public Query limit(int rows) {
    return new Query(index, hash, start, Math.max(rows, 0), flags);
  }

  /** Goes from the greatest key down. */
  public Query backward() {
    return new Query(index, hash, start, limit, flags | Abi.TABLE_BACKWARD);
  }

  Query resume(byte[] cursor) {
    return new Query(index, hash, cursor, limit, flags | Abi.TABLE_RESUME);
  }

  static byte[] encode(Object key) {
    return switch (key) {
      case CharSequence _, Long _, Integer _, Short _, Byte _ -> Text.encodeAny(key.toString());
      default ->
          throw new InvalidArgumentException(
              "a key is a string or an integer, not a " + key.getClass().getName());
    };
  }
}
