package dev.neap;

/** The call would write to a database that was opened read-only, or to a backup. */
public final class ReadOnlyException extends NeapException {
  private static final long serialVersionUID = 1;

  ReadOnlyException(String message) {
    super(Abi.READ_ONLY, message);
  }
}
