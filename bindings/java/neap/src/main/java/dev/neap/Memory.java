package dev.neap;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A block of native memory, with a buffer through which Java reads and writes it by index. */
record Memory(long address, ByteBuffer buffer) {
  /** Unlike a direct buffer, this is not zeroed, has no quota, and can be freed at once. */
  static Memory allocate(long size) {
    if (size > Integer.MAX_VALUE) {
      throw new InvalidArgumentException("one call cannot pass " + size + " bytes");
    }
    long address = Jni.allocate((int) size);
    if (address == 0) {
      throw new OutOfMemoryError("cannot allocate " + size + " bytes of native memory");
    }
    return new Memory(address, Jni.wrap(address, (int) size).order(ByteOrder.nativeOrder()));
  }

  void free() {
    Jni.free(address);
  }

  int size() {
    return buffer.capacity();
  }

  Memory slice(int offset, int size) {
    return new Memory(address + offset, buffer.slice(offset, size).order(ByteOrder.nativeOrder()));
  }

  void put(int offset, ByteBuffer bytes, int length) {
    buffer.put(offset, bytes, bytes.position(), length);
  }

  byte[] bytes(int offset, int length) {
    byte[] bytes = new byte[length];
    buffer.get(offset, bytes);
    return bytes;
  }

  /** Reads a {@code size_t} that Neap's limits keep within an int, or that is absent. */
  int length(int offset) {
    return (int) buffer.getLong(offset);
  }

  /** Copies what the {@code neap_bytes} at an offset points to. */
  byte[] referencedBytes(int offset) {
    return Jni.copy(buffer.getLong(offset), length(offset + Abi.BYTES_LEN));
  }
}
