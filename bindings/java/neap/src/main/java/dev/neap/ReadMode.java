package dev.neap;

/** How a database reads its files. */
public enum ReadMode {
  /** Through memory mappings. A media error ends the process. */
  MAPPED,

  /** By system calls. This is slower, but a media error is a {@link DiskException}. */
  PREAD
}
