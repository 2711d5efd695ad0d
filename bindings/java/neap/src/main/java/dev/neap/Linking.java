package dev.neap;

/** Whether a backup may share files with its database. */
public enum Linking {
  /**
   * On the same file system, files that never change are hard links. That is quick and takes no
   * room, but damage to such a file hits both.
   */
  WHERE_POSSIBLE(0),

  /** Every file is a copy. */
  NEVER(Abi.BACKUP_NO_LINKS);

  final int flags;

  Linking(int flags) {
    this.flags = flags;
  }
}
