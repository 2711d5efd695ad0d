package dev.neap;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** One use of a shared handle. It and the addresses given out here are valid until the close. */
final class Call implements AutoCloseable {
  /** Up to this size, copying a direct buffer is quicker than asking JNI for its address. */
  private static final int COPIED_DIRECT_BYTES = 4096;

  private final SharedHandle handle;
  private final Frame frame;
  private int inputBytes;
  private List<Runnable> cleanups;

  /** A C function that fills a buffer, and returns the length of its answer or {@code ABSENT}. */
  interface Filler {
    int fill(long buffer, int capacity);
  }

  /** As a {@link Filler} of names, for a function that also gives a number for each. */
  interface Lister {
    int list(long handle, long buffer, int capacity, long positions);
  }

  Call(SharedHandle handle, Frame frame) {
    this.handle = handle;
    this.frame = frame;
  }

  long handle() {
    return handle.address;
  }

  /**
   * Gives C this many bytes from a buffer's position. C must be told the very same length: asked
   * again, a buffer that another thread is moving could send C past the end of the bytes.
   */
  long pass(ByteBuffer bytes, int length) {
    if (length > COPIED_DIRECT_BYTES && bytes.isDirect()) {
      int start = Objects.checkFromIndexSize(bytes.position(), length, bytes.limit());
      // JNI would give the address even of a buffer whose arena is closed, or is another thread's.
      bytes.get(start);
      atClose(() -> Reference.reachabilityFence(bytes));
      return Jni.addressOf(bytes) + start;
    }
    int offset = reserve(length);
    Memory memory = offset < 0 ? temporary(length) : frame.input;
    offset = Math.max(offset, 0);
    memory.put(offset, bytes, length);
    return memory.address() + offset;
  }

  long pass(byte[] bytes) {
    return pass(ByteBuffer.wrap(bytes), bytes.length);
  }

  /** Goes with {@link #lengthOrAbsent}. */
  long passOrAbsent(byte[] bytes) {
    return bytes == null ? 0 : pass(bytes);
  }

  static int lengthOrAbsent(byte[] bytes) {
    return bytes == null ? Abi.ABSENT : bytes.length;
  }

  long passString(byte[] encoded) {
    return pass(Arrays.copyOf(encoded, encoded.length + 1));
  }

  long passString(String text) {
    return passString(Text.encode(text));
  }

  long passStringOrNull(String text) {
    return text == null ? 0 : passString(text);
  }

  /** Gives C an array of {@code neap_bytes}. */
  long passAll(byte[][] keys) {
    Memory table = allocate((long) keys.length * Abi.BYTES_SIZE);
    Memory packed = allocate(Arrays.stream(keys).mapToLong(key -> key.length).sum());
    for (int i = 0, offset = 0; i < keys.length; offset += keys[i++].length) {
      packed.buffer().put(offset, keys[i]);
      table.buffer().putLong(i * Abi.BYTES_SIZE, packed.address() + offset);
      table.buffer().putLong(i * Abi.BYTES_SIZE + Abi.BYTES_LEN, keys[i].length);
    }
    return table.address();
  }

  /** Room for structures. */
  Memory allocate(long size) {
    int offset = reserve(size);
    return offset < 0 ? temporary(size) : frame.input.slice(offset, (int) size);
  }

  /** Room for an answer of unknown length. */
  Memory output() {
    return frame.output;
  }

  Memory output(long atLeast) {
    return atLeast <= frame.output.size() ? frame.output : temporary(atLeast);
  }

  /** Offers ever more room until the answer fits. Returns null if it is absent. */
  byte[] fetch(Filler filler) {
    for (Memory out = output(); ; ) {
      int length = filler.fill(out.address(), out.size());
      if (length <= out.size()) {
        return length == Abi.ABSENT ? null : out.bytes(0, length);
      }
      // Some answers grow between calls.
      out = output(length + length / 8L);
    }
  }

  Map<String, Long> fetchPositions(Lister lister) {
    Memory numbers = allocate(Abi.MAX_CONSUMERS * Long.BYTES);
    byte[] names = fetch((out, room) -> lister.list(handle(), out, room, numbers.address()));
    var positions = new LinkedHashMap<String, Long>();
    for (String name : Text.decodeNames(names)) {
      positions.put(name, numbers.buffer().getLong(positions.size() * Long.BYTES));
    }
    return Collections.unmodifiableMap(positions);
  }

  @Override
  public void close() {
    frame.vacate();
    handle.leave();
    if (cleanups != null) {
      cleanups.forEach(Runnable::run);
    }
  }

  /** Returns an aligned offset in the frame's input, or -1 if there is no room. */
  private int reserve(long size) {
    int offset = inputBytes;
    if (size > frame.input.size() - offset) {
      return -1;
    }
    inputBytes = (offset + (int) size + Long.BYTES - 1) & -Long.BYTES;
    return offset;
  }

  private Memory temporary(long size) {
    Memory memory = Memory.allocate(size);
    atClose(memory::free);
    return memory;
  }

  private void atClose(Runnable cleanup) {
    if (cleanups == null) {
      cleanups = new ArrayList<>();
    }
    cleanups.add(cleanup);
  }
}
