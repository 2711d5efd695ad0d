package dev.neap;

/** The changes that a feed would give next are no longer in the log. */
public final class FellBehindException extends NeapException {
  private static final long serialVersionUID = 1;

  FellBehindException(String message) {
    super(Abi.FELL_BEHIND, message);
  }
}
