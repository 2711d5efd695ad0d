package dev.neap;

/** The database was written in a newer format. */
public final class UnsupportedFormatException extends NeapException {
  private static final long serialVersionUID = 1;

  UnsupportedFormatException(String message) {
    super(Abi.UNSUPPORTED, message);
  }
}
