package dev.neap;

/** The primary's epoch is over: a later one has begun. */
public final class SupersededException extends NeapException {
  private static final long serialVersionUID = 1;

  SupersededException(String message) {
    super(Abi.SUPERSEDED, message);
  }
}
