package dev.neap;

/** How a space stores its values. */
public enum Compression {
  /** As they are. */
  NONE,

  /** Compressed with LZ4, if they are over 128 bytes and shrink. */
  LZ4
}
