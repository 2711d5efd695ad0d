package dev.neap;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/** The reads of a space: as it is now if this is a {@link Space}, or else as a snapshot saw it. */
public sealed class SpaceView permits Space {
  final SharedHandle handle;
  final SharedHandle database;
  private final String name;

  SpaceView(String kind, long address, SharedHandle database) {
    this.name = Text.at(Jni.spaceName(address));
    this.handle = new SharedHandle(kind, address, Jni::spaceFree, database);
    this.database = database;
  }

  /** Returns the name of the space. */
  public final String name() {
    return name;
  }

  /** Returns the value of a key, or null. */
  public final byte[] get(byte[] key) {
    return get(ByteBuffer.wrap(key));
  }

  /** Returns the value of a key, or null. */
  public final byte[] get(ByteBuffer key) {
    int keyLength = key.remaining();
    try (Call call = handle.enter()) {
      Memory out = call.output();
      int length =
          Jni.get(call.handle(), call.pass(key, keyLength), keyLength, out.address(), out.size());
      if (length <= out.size()) {
        return length == Abi.ABSENT ? null : out.bytes(0, length);
      }
    }
    try (PinnedValue large = pin(key)) {
      return large == null ? null : large.toByteArray();
    }
  }

  /** As {@link #get(ByteBuffer, ByteBuffer)}, to the start of an array. */
  public final int get(byte[] key, byte[] target) {
    return get(ByteBuffer.wrap(key), ByteBuffer.wrap(target));
  }

  /**
   * Copies the value of a key to {@code target}.
   *
   * @return its length, or -1 if the key is absent
   * @throws BufferTooSmallException if it does not fit
   */
  public final int get(ByteBuffer key, ByteBuffer target) {
    int keyLength = key.remaining();
    try (Call call = handle.enter()) {
      Memory out = call.output();
      int length =
          Jni.get(call.handle(), call.pass(key, keyLength), keyLength, out.address(), out.size());
      if (length <= out.size()) {
        return length == Abi.ABSENT ? -1 : deliver(out.buffer(), length, target);
      }
    }
    try (PinnedValue large = pin(key)) {
      return large == null ? -1 : large.read(value -> deliver(value, large.size(), target));
    }
  }

  /** Returns the values of keys at one moment, in their order and with null for an absent one. */
  public final List<byte[]> getAll(List<byte[]> keys) {
    try (Call call = handle.enter()) {
      long space = call.handle();
      var read =
          new MultiGet(
              call,
              keys,
              (from, count, out, room, lens) -> Jni.getMany(space, from, count, out, room, lens));
      if (!(this instanceof Space) || read.advance()) {
        return read.finish();
      }
    }
    // They need several crossings, and only a snapshot keeps those at one moment.
    try (Snapshot snapshot = Snapshot.of(database)) {
      return snapshot.view((Space) this).getAll(keys);
    }
  }

  /** Returns up to {@code length} bytes of a value from {@code offset} on, or null. */
  public final byte[] getPart(byte[] key, long offset, int length) {
    if (offset < 0 || length < 0) {
      throw new InvalidArgumentException("an offset or a length cannot be negative");
    }
    try (Call call = handle.enter()) {
      int room = Math.min(length, Abi.MAX_VALUE_BYTES);
      Memory out = call.output(room);
      int copied =
          Jni.getPart(call.handle(), call.pass(key), key.length, offset, out.address(), room);
      return copied == Abi.ABSENT ? null : out.bytes(0, copied);
    }
  }

  /** Returns the value of a key where it lies, to be read without a copy, or null. */
  public final PinnedValue pin(byte[] key) {
    return pin(ByteBuffer.wrap(key));
  }

  /** Returns the value of a key where it lies, to be read without a copy, or null. */
  public final PinnedValue pin(ByteBuffer key) {
    int keyLength = key.remaining();
    try (Call call = handle.enter()) {
      Memory out = call.output();
      long pinned =
          Jni.getPinned(call.handle(), call.pass(key, keyLength), keyLength, out.address());
      return pinned == 0
          ? null
          : new PinnedValue(pinned, out.buffer().getLong(0), out.length(Abi.BYTES_LEN));
    }
  }

  /** Says whether a key is there, without reading its value. */
  public final boolean contains(byte[] key) {
    return contains(ByteBuffer.wrap(key));
  }

  /** Says whether a key is there, without reading its value. */
  public final boolean contains(ByteBuffer key) {
    int keyLength = key.remaining();
    try (Call call = handle.enter()) {
      return Jni.exists(call.handle(), call.pass(key, keyLength), keyLength);
    }
  }

  /** Returns the length of a key's value, if it is there, without reading it. */
  public final OptionalInt valueLength(byte[] key) {
    try (Call call = handle.enter()) {
      int length = Jni.valueLen(call.handle(), call.pass(key), key.length);
      return length == Abi.ABSENT ? OptionalInt.empty() : OptionalInt.of(length);
    }
  }

  /** Returns when a key expires, if it is there: {@link Expiry#NEVER}, or at a deadline. */
  public final Optional<Expiry> expiry(byte[] key) {
    try (Call call = handle.enter()) {
      Memory out = call.output();
      return Jni.getExpiry(call.handle(), call.pass(key), key.length, out.address())
          ? Optional.of(Expiry.read(out, 0))
          : Optional.empty();
    }
  }

  /** Returns the {@link #expiry} of each key, in one crossing. */
  public final List<Optional<Expiry>> expiries(List<byte[]> keys) {
    byte[][] stable = keys.toArray(byte[][]::new);
    try (Call call = handle.enter()) {
      Memory out = call.output((long) stable.length * Abi.EXPIRY_SIZE);
      Jni.getExpiryMany(call.handle(), call.passAll(stable), stable.length, out.address());
      var expiries = new ArrayList<Optional<Expiry>>(stable.length);
      for (int i = 0; i < stable.length; i++) {
        Expiry expiry = Expiry.read(out, i * Abi.EXPIRY_SIZE);
        expiries.add(expiry == Expiry.UNSET ? Optional.empty() : Optional.of(expiry));
      }
      return expiries;
    }
  }

  /** Returns the rough size of a range, in a time that hardly depends on it. */
  public final Estimate estimate(Range range) {
    try (Call call = handle.enter()) {
      Memory out = call.output();
      Jni.estimate(
          call.handle(),
          call.pass(range.lower),
          range.lower.length,
          call.pass(range.upper),
          range.upper.length,
          out.address());
      return new Estimate(out.buffer().getLong(0), out.buffer().getLong(Long.BYTES));
    }
  }

  /** Opens a scan of a range as it is at this moment, for a loop or a stream. */
  public final Scan scan(Range range, ScanOption... options) {
    return new Scan(cursor(range, options));
  }

  /** Opens a cursor on a range as it is at this moment, to seek and to step both ways. */
  public final Cursor cursor(Range range, ScanOption... options) {
    int flags = ScanOption.flags(options);
    try (Call call = handle.enter()) {
      long lower = call.pass(range.lower);
      long iter =
          range.isPrefix
              ? Jni.iterOpenPrefix(call.handle(), lower, range.lower.length, flags)
              : Jni.iterOpen(
                  call.handle(),
                  lower,
                  range.lower.length,
                  call.pass(range.upper),
                  range.upper.length,
                  flags);
      return new Cursor(iter, database);
    }
  }

  @Override
  public final String toString() {
    return name;
  }

  private static int deliver(ByteBuffer value, int length, ByteBuffer target) {
    if (length > target.remaining()) {
      throw new BufferTooSmallException(length, target.remaining());
    }
    int start = target.position();
    target.put(start, value, 0, length).position(start + length);
    return length;
  }
}
