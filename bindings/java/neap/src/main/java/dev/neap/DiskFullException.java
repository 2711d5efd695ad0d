package dev.neap;

/** The disk, a quota or the file-size limit is exhausted. The call may be retried. */
public final class DiskFullException extends NeapException {
  private static final long serialVersionUID = 1;

  DiskFullException(String message) {
    super(Abi.NO_SPACE, message);
  }
}
