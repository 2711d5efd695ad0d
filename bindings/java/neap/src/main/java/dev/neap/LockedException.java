package dev.neap;

/** The database is open elsewhere, in this process or another. */
public final class LockedException extends NeapException {
  private static final long serialVersionUID = 1;

  LockedException(String message) {
    super(Abi.LOCKED, message);
  }
}
