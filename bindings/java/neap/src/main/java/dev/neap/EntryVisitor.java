package dev.neap;

import java.nio.ByteBuffer;

/** Is lent the entries of a {@linkplain Scan#visit scan}, one at a time. */
@FunctionalInterface
public interface EntryVisitor {
  /**
   * Looks at an entry. The buffers are read-only, and hold other bytes once this has returned.
   *
   * @return true to go on, or false to stop the scan
   */
  boolean visit(ByteBuffer key, ByteBuffer value);
}
