package dev.neap;

import dev.neap.ExclusiveHandle.Lease;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntSupplier;
import java.util.function.Predicate;

/**
 * Walks a range in either direction, as it was when the cursor was opened. For a plain loop, a
 * {@link Scan} is simpler and faster.
 *
 * <p>Each step or seek returns the entry that it lands on, or null past an end. A new cursor stands
 * outside the range, and one that has run off an end comes back in at that end. Until it is closed,
 * the memory and files of its moment are not given back.
 */
public final class Cursor implements AutoCloseable {
  static final int MAX_BULK_ENTRIES = 1024;

  /** Small enough that the entries are still in the processor's cache when Java reads them. */
  private static final int MAX_BULK_BYTES = 64 << 10;

  /** What a visitor is lent at a time, so that it is still in the nearest cache when it is read. */
  private static final int LENT_BYTES = 8 << 10;

  private final ExclusiveHandle handle;
  private final SharedHandle database;

  private interface PackedVisitor {
    boolean visit(int offset, int keyLength, int valueLength);
  }

  Cursor(long address, SharedHandle database) {
    this.handle = new ExclusiveHandle("cursor", address, Jni::iterFree, database);
    this.database = database;
  }

  /** Steps to the next entry, which for a new cursor is the first. */
  public Entry next() {
    return step(false);
  }

  /** Steps to the entry before, which for a new cursor is the last. */
  public Entry previous() {
    return step(true);
  }

  /** Goes to the least key that is at or after {@code target}, even in a reversed cursor. */
  public Entry seekCeiling(byte[] target) {
    return seek(false, target);
  }

  /** Goes to the greatest key that is at or before {@code target}, even in a reversed cursor. */
  public Entry seekFloor(byte[] target) {
    return seek(true, target);
  }

  /** Takes up to {@code maxCount} steps at once. Only an empty list means the end. */
  public List<Entry> next(int maxCount) {
    if (maxCount < 1) {
      throw new InvalidArgumentException("the count must be at least 1, not " + maxCount);
    }
    var entries = new ArrayList<Entry>(Math.min(maxCount, 64));
    try (Lease lease = handle.lease();
        Call call = database.enter()) {
      Memory out = call.output();
      PackedVisitor copy =
          (at, keyLength, valueLength) ->
              entries.add(
                  new Entry(out.bytes(at, keyLength), out.bytes(at + keyLength, valueLength)));
      int room = Math.min(maxCount, MAX_BULK_ENTRIES);
      Memory lens = call.allocate((long) room * Abi.LENS_SIZE);
      stepMany(lease, call, lens, room, MAX_BULK_BYTES, copy, entries::add);
    }
    return entries;
  }

  /** Releases the cursor. */
  @Override
  public void close() {
    handle.close();
  }

  /** Lends the remaining entries until the visitor stops, reading so many at a time. */
  void visitRest(IntSupplier bulkEntries, EntryVisitor visitor) {
    try (Lease lease = handle.lease();
        Call call = database.enter()) {
      ByteBuffer key = call.output().buffer().asReadOnlyBuffer();
      ByteBuffer value = key.duplicate();
      PackedVisitor lend =
          (at, keyLength, valueLength) -> {
            checkOpen();
            int end = at + keyLength;
            return visitor.visit(
                key.limit(end).position(at), value.limit(end + valueLength).position(end));
          };
      Predicate<Entry> large = entry -> visit(entry, visitor);
      Memory lens = call.allocate((long) MAX_BULK_ENTRIES * Abi.LENS_SIZE);
      do {
        checkOpen();
      } while (stepMany(lease, call, lens, bulkEntries.getAsInt(), LENT_BYTES, lend, large));
    }
  }

  private static boolean visit(Entry entry, EntryVisitor visitor) {
    return visitor.visit(
        ByteBuffer.wrap(entry.key()).asReadOnlyBuffer(),
        ByteBuffer.wrap(entry.value()).asReadOnlyBuffer());
  }

  void checkOpen() {
    handle.checkOpen();
    database.checkOpen();
  }

  /** Returns false at the end, or as soon as a visitor does. */
  private boolean stepMany(
      Lease lease,
      Call call,
      Memory lens,
      int room,
      int maxBytes,
      PackedVisitor packed,
      Predicate<Entry> large) {
    long out = call.output().address();
    int count = Jni.iterNextMany(lease.handle(), out, maxBytes, lens.address(), room);
    if (count == Abi.FIRST_TOO_LARGE && maxBytes < MAX_BULK_BYTES) {
      count = Jni.iterNextMany(lease.handle(), out, MAX_BULK_BYTES, lens.address(), room);
    }
    if (count == Abi.FIRST_TOO_LARGE) {
      return large.test(step(lease, call, false));
    }
    for (int i = 0, offset = 0; i < count; i++) {
      int keyLength = lens.length(i * Abi.LENS_SIZE);
      int valueLength = lens.length(i * Abi.LENS_SIZE + Abi.LENS_VALUE);
      if (!packed.visit(offset, keyLength, valueLength)) {
        return false;
      }
      offset += keyLength + valueLength;
    }
    return count != 0;
  }

  private Entry step(boolean back) {
    try (Lease lease = handle.lease();
        Call call = database.enter()) {
      return step(lease, call, back);
    }
  }

  private static Entry step(Lease lease, Call call, boolean back) {
    return landing(call, Jni.iterStep(lease.handle(), back, call.output().address()));
  }

  private Entry seek(boolean back, byte[] target) {
    try (Lease lease = handle.lease();
        Call call = database.enter()) {
      long out = call.output().address();
      return landing(
          call, Jni.iterSeek(lease.handle(), back, call.pass(target), target.length, out));
    }
  }

  private static Entry landing(Call call, boolean found) {
    Memory out = call.output();
    return found ? new Entry(out.referencedBytes(0), out.referencedBytes(Abi.BYTES_SIZE)) : null;
  }
}
