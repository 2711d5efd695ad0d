package dev.neap;

import java.util.ArrayList;
import java.util.List;

/** Reads the values of many keys, a buffer's worth in each crossing. */
final class MultiGet {
  /** As {@code neap_get_many}, returning how many keys it answered. */
  interface Reader {
    int read(long keys, int count, long buffer, int capacity, long lens);
  }

  private final Call call;
  private final Reader reader;
  private final int count;
  private final long keys;
  private final Memory lens;
  private final List<byte[]> values;
  private Memory out;
  private int neededBytes;

  MultiGet(Call call, List<byte[]> keys, Reader reader) {
    byte[][] stable = keys.toArray(byte[][]::new);
    this.call = call;
    this.reader = reader;
    this.count = stable.length;
    this.keys = call.passAll(stable);
    this.lens = call.allocate((long) count * Long.BYTES);
    this.values = new ArrayList<>(count);
    this.out = call.output();
  }

  /** Crosses once, and says whether every key has now been answered. */
  boolean advance() {
    if (neededBytes > out.size()) {
      out = call.output(Math.min(2L * neededBytes, Abi.MAX_VALUE_BYTES));
    }
    long rest = keys + (long) values.size() * Abi.BYTES_SIZE;
    int done = reader.read(rest, count - values.size(), out.address(), out.size(), lens.address());
    for (int i = 0, offset = 0; i < done; i++) {
      int length = lens.length(i * Long.BYTES);
      values.add(length == Abi.ABSENT ? null : out.bytes(offset, length));
      offset += Math.max(length, 0);
    }
    if (values.size() == count) {
      return true;
    }
    neededBytes = lens.length(done * Long.BYTES);
    return false;
  }

  List<byte[]> finish() {
    while (values.size() < count) {
      advance();
    }
    return values;
  }
}
