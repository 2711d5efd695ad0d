import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;

/** One thread's part of a command: keys to take in turn, and the digest of what it has read. */
final class Part {
  private static final int KEY_BYTES = 32;
  private static final int VALUE_STARTS = 1 << 16;

  private final ByteBuffer key;
  private final ByteBuffer value;
  private final ByteBuffer buffer;
  private final int valueBytes;
  private final int end;
  private int next;
  private long digest;

  Part(ByteBuffer table, int valueBytes, int first, int count) {
    this.valueBytes = valueBytes;
    key = table.duplicate().order(LITTLE_ENDIAN);
    value = table.duplicate();
    buffer = ByteBuffer.allocateDirect(valueBytes).order(LITTLE_ENDIAN);
    next = VALUE_STARTS + valueBytes + first * KEY_BYTES;
    end = next + count * KEY_BYTES;
  }

  boolean hasKeys() {
    return next < end;
  }

  ByteBuffer takeKey() {
    next += KEY_BYTES;
    return key.limit(next).position(next - KEY_BYTES);
  }

  byte[] takeKeyArray() {
    byte[] copy = new byte[KEY_BYTES];
    takeKey().get(copy);
    return copy;
  }

  /** The value of the key last taken. */
  ByteBuffer value() {
    int start = key.getChar(next - KEY_BYTES);
    return value.limit(start + valueBytes).position(start);
  }

  ByteBuffer emptyBuffer() {
    return buffer.clear();
  }

  /** Takes note of the value that has been copied to the buffer. */
  void noteBuffer(int length) {
    note(buffer, length);
  }

  void note(byte[] copy) {
    note(ByteBuffer.wrap(copy).order(LITTLE_ENDIAN), copy.length);
  }

  long digest() {
    return digest;
  }

  private void note(ByteBuffer copy, int length) {
    if (length < 0) {
      throw new IllegalStateException("a key is missing");
    }
    digest += length + copy.getLong(0) + copy.getLong(length - Long.BYTES);
  }
}
