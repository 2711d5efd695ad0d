package dev.neap;

/** Stored data is damaged. */
public final class CorruptionException extends NeapException {
  private static final long serialVersionUID = 1;

  CorruptionException(String message) {
    super(Abi.CORRUPT, message);
  }
}
