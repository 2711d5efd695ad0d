package dev.neap;

import java.util.Arrays;

/** Something that {@link Database#repair} could not save. Later versions may add kinds. */
public sealed interface Finding {
  /** Returns the loss and its cause, in one line. */
  String message();

  /** The value of a key could not be read, so the key is absent. */
  record LostKey(String space, byte[] key, String message) implements Finding {
    @Override
    public boolean equals(Object other) {
      return other instanceof LostKey that && Arrays.deepEquals(fields(), that.fields());
    }

    @Override
    public int hashCode() {
      return Arrays.deepHashCode(fields());
    }

    @Override
    public String toString() {
      return "LostKey[space=%s, key=%s, message=%s]".formatted(space, Text.describe(key), message);
    }

    private Object[] fields() {
      return new Object[] {space, key, message};
    }
  }

  /** Any key in a range may be missing, have an older value, or be back though it was deleted. */
  record LostRange(String space, Range range, String message) implements Finding {}

  /** Commits are missing, so any key of any space is in doubt, as in a {@link LostRange}. */
  record LostCommits(String message) implements Finding {}

  /** A named consumer is gone, as commits are numbered anew. */
  record LostConsumer(String name, String message) implements Finding {}
}
