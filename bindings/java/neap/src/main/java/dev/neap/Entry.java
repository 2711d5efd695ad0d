package dev.neap;

import java.util.Arrays;

/**
 * A key and its value. The arrays are the caller's to keep, and entries are equal if their bytes
 * are.
 *
 * @param key the key
 * @param value the value, which is empty with {@link ScanOption#KEYS_ONLY}
 */
public record Entry(byte[] key, byte[] value) {
  @Override
  public boolean equals(Object other) {
    return other instanceof Entry that
        && Arrays.equals(key, that.key)
        && Arrays.equals(value, that.value);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(key) + Arrays.hashCode(value);
  }

  @Override
  public String toString() {
    return Text.describe(key) + "=" + Text.describe(value);
  }
}
