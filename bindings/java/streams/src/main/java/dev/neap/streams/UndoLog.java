package dev.neap.streams;

import dev.neap.Batch;
import dev.neap.Database;
import dev.neap.Range;
import dev.neap.Snapshot;
import dev.neap.Space;
import dev.neap.SpaceView;
import java.util.Arrays;

/**
 * Lets a store go back to its last commit. Writes go straight to its entries, each in one batch
 * with the value that its key had at the last commit, and opening the store puts those values back.
 */
final class UndoLog {
  private static final String SPACE = "undo";

  /** A record is this if the key was absent, and else the value with one more byte. */
  private static final byte[] ABSENT = {};

  private final Database db;
  private final Space entries;
  private final Space records;
  private final boolean servesCommittedReads;
  private boolean hasRecords;
  private long uncommittedBytes;

  /** The last commit. Null until a write follows it, so that an idle store holds nothing back. */
  private Snapshot committed;

  /**
   * @param servesCommittedReads whether {@link #committedEntries} is needed, for which old values
   *     are held in place until the next commit
   */
  UndoLog(Database db, Space entries, boolean servesCommittedReads) {
    this.db = db;
    this.entries = entries;
    this.records = db.space(SPACE);
    this.servesCommittedReads = servesCommittedReads;
  }

  /** Undoes the uncommitted writes of an earlier opening. It can be repeated if it is cut short. */
  static void rollBack(Database db, Space entries) {
    if (!db.spaceNames().contains(SPACE)) {
      return;
    }
    Space records = db.space(SPACE);
    try (var scan = records.scan(Range.all());
        var loader = new Loader(db, entries)) {
      for (var record : scan) {
        byte[] old = record.value();
        loader.put(record.key(), old.length == 0 ? null : Arrays.copyOf(old, old.length - 1));
      }
      loader.finish();
    }
    db.dropSpace(SPACE);
  }

  /** Adds to a batch what it takes to undo a write in that batch. */
  void cover(Batch batch, byte[] key, byte[] value) {
    if (servesCommittedReads && committed == null) {
      committed = db.snapshot();
    }
    hasRecords = true;
    uncommittedBytes += key.length + (value == null ? 0 : value.length);
    if (!records.contains(key)) {
      byte[] old = entries.get(key);
      batch.put(records, key, old == null ? ABSENT : Arrays.copyOf(old, old.length + 1));
    }
  }

  /** Adds to a batch what makes the writes so far permanent. {@link #restart} must follow it. */
  void discard(Batch batch) {
    if (hasRecords) {
      batch.deleteRange(records, Range.all());
    }
  }

  void restart() {
    if (committed != null) {
      committed.close();
      committed = null;
    }
    hasRecords = false;
    uncommittedBytes = 0;
  }

  /** Returns the entries as of the last commit. The view serves until the next write or commit. */
  SpaceView committedEntries() {
    return committed == null ? entries : committed.view(entries);
  }

  long uncommittedBytes() {
    return uncommittedBytes;
  }
}
