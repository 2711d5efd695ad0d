package dev.neap;

/** The call was refused as it stands, and changed nothing. */
public final class InvalidArgumentException extends NeapException {
  private static final long serialVersionUID = 1;

  InvalidArgumentException(String message) {
    super(Abi.INVALID_ARGUMENT, message);
  }
}
