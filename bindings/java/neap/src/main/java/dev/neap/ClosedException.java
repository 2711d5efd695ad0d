package dev.neap;

/** The object, or the database that it belongs to, has been closed. */
public final class ClosedException extends NeapException {
  private static final long serialVersionUID = 1;

  ClosedException(String message) {
    super(Abi.CLOSED, message);
  }
}
