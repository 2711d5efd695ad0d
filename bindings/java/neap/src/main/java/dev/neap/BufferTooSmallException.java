package dev.neap;

/** A value or a shipment does not fit in the caller's buffer, which is left as it was. */
public final class BufferTooSmallException extends NeapException {
  private static final long serialVersionUID = 1;

  /** The length of what did not fit. */
  private final int requiredBytes;

  BufferTooSmallException(int requiredBytes, int room) {
    super(Abi.BUFFER_TOO_SMALL, requiredBytes + " bytes do not fit in " + room);
    this.requiredBytes = requiredBytes;
  }

  /** Returns the room that it needs. */
  public int requiredBytes() {
    return requiredBytes;
  }
}
