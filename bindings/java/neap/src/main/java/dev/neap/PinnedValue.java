package dev.neap;

import java.nio.ByteBuffer;
import java.util.function.Function;

/**
 * A value where it lies. It stays readable until it is closed, whatever becomes of its key or its
 * database, and until then the file that holds it keeps its disk space.
 */
public final class PinnedValue implements AutoCloseable {
  private final SharedHandle handle;
  private final long data;
  private final int size;

  PinnedValue(long address, long data, int size) {
    this.handle = new SharedHandle("pinned value", address, Jni::pinnedFree, null);
    this.data = data;
    this.size = size;
  }

  /** Returns the length of the value. */
  public int size() {
    return size;
  }

  /** Returns a copy of the value. */
  public byte[] toByteArray() {
    return read(value -> Jni.copy(data, size));
  }

  /**
   * Lends the value to a function as a read-only direct buffer, and returns the function's result.
   *
   * <p><b>The function must not keep the buffer</b>, or a slice of it. Java 17 cannot revoke one,
   * so using it after this value is closed reads freed memory.
   */
  public <T> T read(Function<? super ByteBuffer, ? extends T> reader) {
    Call call = handle.enter();
    ByteBuffer lent = ByteBuffer.allocate(0);
    try (call) {
      lent = Jni.wrap(data, size).asReadOnlyBuffer();
      return reader.apply(lent);
    } finally {
      // Most uses of a buffer that has escaped now throw.
      lent.limit(0);
    }
  }

  /** Lets go of the value, once any {@link #read} has returned. */
  @Override
  public void close() {
    handle.close();
  }
}
