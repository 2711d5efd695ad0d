package dev.neap;

import dev.neap.ExclusiveHandle.Lease;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * The changes that follow a position, in commit order. It never shows one that a power cut could
 * take back, and a commit may span several reads.
 *
 * <p>To stop a thread that waits on a feed, interrupt it, or close the feed or the database.
 */
public final class Feed implements AutoCloseable {
  private static final int MAX_ENTRIES = 512;

  private final ExclusiveHandle handle;
  private final SharedHandle database;

  Feed(long address, SharedHandle database) {
    this.handle = new ExclusiveHandle("feed", address, Jni::feedFree, database);
    this.database = database;
  }

  /**
   * Waits for changes, and returns one or more.
   *
   * @throws InterruptedException if the thread is interrupted; no change is lost
   * @throws FellBehindException if the next changes are no longer in the log
   */
  public List<FeedEntry> take() throws InterruptedException {
    return poll(Duration.ofNanos(Long.MAX_VALUE));
  }

  /**
   * As {@link #take}, but returns an empty list if there is no change in time.
   *
   * @throws InterruptedException if the thread is interrupted; no change is lost
   */
  public List<FeedEntry> poll(Duration timeout) throws InterruptedException {
    return Waiting.poll(timeout, this::read);
  }

  /** Returns the sequence number of the last commit that has been read to its end. */
  public long position() {
    try (Lease lease = handle.lease()) {
      return Jni.feedPosition(lease.handle());
    }
  }

  /**
   * Records, in a synced commit, that this {@linkplain Database#consumer consumer} is done with
   * every commit up to {@code sequence}. One past the position makes it skip ahead: after falling
   * behind, catch up from a snapshot and acknowledge that one's number.
   *
   * @throws NotFoundException if the consumer has been removed
   */
  public void acknowledge(long sequence) {
    try (Lease lease = handle.lease()) {
      if (!Jni.feedAcknowledge(lease.handle(), checkSequence(sequence))) {
        throw new NotFoundException("the consumer has been removed");
      }
    }
  }

  /** Releases the feed. A named consumer stays where it last acknowledged. */
  @Override
  public void close() {
    handle.close();
  }

  static long checkSequence(long sequence) {
    if (sequence < 0) {
      throw new InvalidArgumentException("a sequence number cannot be negative: " + sequence);
    }
    return sequence;
  }

  private List<FeedEntry> read(long timeoutMillis) {
    try (Lease lease = handle.lease();
        Call call = database.enter()) {
      Memory table = call.allocate(MAX_ENTRIES * Abi.FEED_SIZE);
      for (Memory out = call.output(); ; out = call.output(Lengths.of(table, 0).total())) {
        int count =
            Jni.feedRead(
                lease.handle(),
                timeoutMillis,
                out.address(),
                out.size(),
                table.address(),
                MAX_ENTRIES);
        if (count != Abi.FIRST_TOO_LARGE) {
          return unpack(table, count, out);
        }
      }
    }
  }

  private static List<FeedEntry> unpack(Memory table, int count, Memory packed) {
    var entries = new ArrayList<FeedEntry>(count);
    for (int at = 0, offset = 0; entries.size() < count; at += Abi.FEED_SIZE) {
      var lengths = Lengths.of(table, at);
      byte[] space = packed.bytes(offset, lengths.space);
      byte[] key = packed.bytes(offset + space.length, lengths.key);
      byte[] value = packed.bytes(offset + space.length + key.length, lengths.value);
      offset += lengths.total();
      Change change = Change.read(table, at + Abi.FEED_CHANGE, space, key, value);
      boolean endsCommit = (table.buffer().getInt(at + Abi.FEED_FLAGS) & Abi.FEED_ENDS_COMMIT) != 0;
      entries.add(new FeedEntry(table.buffer().getLong(at), change, endsCommit));
    }
    return entries;
  }

  private record Lengths(int space, int key, int value) {
    static Lengths of(Memory table, int entry) {
      int change = entry + Abi.FEED_CHANGE;
      return new Lengths(
          table.length(entry + Abi.FEED_SPACE_LEN),
          table.length(change + Abi.PACKED_KEY_LEN),
          table.length(change + Abi.PACKED_VALUE_LEN));
    }

    int total() {
      return space + key + value;
    }
  }
}
