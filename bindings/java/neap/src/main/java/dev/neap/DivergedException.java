package dev.neap;

/** The backup holds commits that the primary lacks, and that cannot be taken back. */
public final class DivergedException extends NeapException {
  private static final long serialVersionUID = 1;

  DivergedException(String message) {
    super(Abi.DIVERGED, message);
  }
}
