package dev.neap;

/** What a feed or a shipper would give next is no longer in the log. */
public final class FellBehindException extends NeapException {
  private static final long serialVersionUID = 1;

  FellBehindException(String message) {
    super(Abi.FELL_BEHIND, message);
  }
}
