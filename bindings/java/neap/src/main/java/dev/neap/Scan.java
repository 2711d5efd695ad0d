package dev.neap;

import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/**
 * The entries of a range in order, as they were when the scan was opened.
 *
 * <pre>{@code
 * try (Scan scan = users.scan(Range.prefix(prefix))) {
 *   for (Entry entry : scan) {
 *     ...
 *   }
 * }
 * }</pre>
 *
 * <p>Like a {@link java.nio.file.DirectoryStream}, it can be gone through once, by one thread at a
 * time. It releases itself at its end; close it in case you stop sooner. It reads ahead a little at
 * first, and more as it goes on.
 */
public final class Scan implements Iterable<Entry>, AutoCloseable {
  private static final int FIRST_BULK_ENTRIES = 8;

  private final Cursor cursor;
  private int bulkEntries = FIRST_BULK_ENTRIES;
  private boolean started;

  Scan(Cursor cursor) {
    this.cursor = cursor;
  }

  /**
   * Returns the entries.
   *
   * @throws IllegalStateException if the scan has already been started
   */
  @Override
  public Iterator<Entry> iterator() {
    start();
    return new Entries();
  }

  @Override
  public Spliterator<Entry> spliterator() {
    int characteristics =
        Spliterator.ORDERED | Spliterator.DISTINCT | Spliterator.NONNULL | Spliterator.IMMUTABLE;
    return Spliterators.spliteratorUnknownSize(iterator(), characteristics);
  }

  /** Returns the entries as a stream. Closing it closes the scan. */
  public Stream<Entry> stream() {
    return StreamSupport.stream(spliterator(), false).onClose(this::close);
  }

  /**
   * Shows each key and value to a visitor until that returns false, and closes the scan. It
   * allocates no arrays, except for an entry of over 64 KiB.
   */
  public void visit(EntryVisitor visitor) {
    start();
    try (cursor) {
      cursor.visitRest(this::nextBulkEntries, visitor);
    }
  }

  /** Releases the scan. */
  @Override
  public void close() {
    cursor.close();
  }

  private void start() {
    if (started) {
      throw new IllegalStateException("a scan can be gone through only once");
    }
    cursor.checkOpen();
    started = true;
  }

  private int nextBulkEntries() {
    int entries = bulkEntries;
    bulkEntries = Math.min(2 * entries, Cursor.MAX_BULK_ENTRIES);
    return entries;
  }

  private final class Entries implements Iterator<Entry> {
    private Iterator<Entry> readAhead = Collections.emptyIterator();
    private boolean ended;

    @Override
    public boolean hasNext() {
      if (ended) {
        return false;
      }
      cursor.checkOpen();
      if (!readAhead.hasNext()) {
        readAhead = cursor.next(nextBulkEntries()).iterator();
        ended = !readAhead.hasNext();
        if (ended) {
          close();
        }
      }
      return !ended;
    }

    @Override
    public Entry next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      return readAhead.next();
    }
  }
}
