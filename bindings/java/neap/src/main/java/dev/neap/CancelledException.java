package dev.neap;

/** A {@link ProgressListener} asked its call to stop. */
public final class CancelledException extends NeapException {
  private static final long serialVersionUID = 1;

  CancelledException(String message) {
    super(Abi.CANCELLED, message);
  }
}
