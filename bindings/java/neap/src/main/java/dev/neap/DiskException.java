package dev.neap;

/** The operating system reported a failure other than a lack of space. */
public final class DiskException extends NeapException {
  private static final long serialVersionUID = 1;

  DiskException(String message) {
    super(Abi.IO, message);
  }
}
