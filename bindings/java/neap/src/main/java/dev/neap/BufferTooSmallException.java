package dev.neap;

/** A value does not fit in the caller's buffer, which is left as it was. */
public final class BufferTooSmallException extends NeapException {
  private static final long serialVersionUID = 1;

  /** The length of the value. */
  private final int requiredBytes;

  BufferTooSmallException(int requiredBytes, int room) {
    super(Abi.BUFFER_TOO_SMALL, "a value of " + requiredBytes + " bytes does not fit in " + room);
    this.requiredBytes = requiredBytes;
  }

  /** Returns the room that the value needs. */
  public int requiredBytes() {
    return requiredBytes;
  }
}
