package dev.neap;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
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
    try (var _ = handle.enter()) {
      return Jni.copy(data, size);
    }
  }

  /**
   * Lends the value to a function as a read-only direct buffer, and returns the function's result.
   *
   * <p>The buffer and its slices serve only this thread, and only until the function returns. Later
   * use throws {@link IllegalStateException}, and use by another thread {@link
   * WrongThreadException}.
   */
  @SuppressWarnings("restricted")
  public <T> T read(Function<? super ByteBuffer, ? extends T> reader) {
    // Closing a shared arena would interrupt every thread of the JVM.
    try (var _ = handle.enter();
        Arena loan = Arena.ofConfined()) {
      MemorySegment value = MemorySegment.ofAddress(data).reinterpret(size, loan, null);
      return reader.apply(value.asReadOnly().asByteBuffer());
    }
  }

  /** Lets go of the value, once any {@link #read} has returned. */
  @Override
  public void close() {
    handle.close();
  }
}
