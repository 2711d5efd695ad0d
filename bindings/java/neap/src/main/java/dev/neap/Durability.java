package dev.neap;

/** What has become of a write when it returns. */
public enum Durability {
  /** It is on disk, with every write before it. */
  SYNCED(Abi.COMMIT_SYNCED),

  /** It survives the death of the process, and is on disk within a second or at a sync. */
  BUFFERED(Abi.COMMIT_BUFFERED);

  /** The flags that leave the choice to the database. */
  static final int DEFAULT_FLAGS = 0;

  final int flags;

  Durability(int flags) {
    this.flags = flags;
  }
}
