package dev.neap;

/** The space has been dropped. */
public final class SpaceDroppedException extends NeapException {
  private static final long serialVersionUID = 1;

  SpaceDroppedException(String message) {
    super(Abi.SPACE_DROPPED, message);
  }
}
