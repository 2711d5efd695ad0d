package dev.neap;

/** A key is not as a batch requires, or not as a transaction read it. Nothing was changed. */
public final class ConflictException extends NeapException {
  private static final long serialVersionUID = 1;

  private ConflictException() {
    super(Abi.CONFLICT, "a key is not as the commit requires");
  }

  /** Passes on the sequence number from a commit, which the glue makes negative for a conflict. */
  static long check(long sequence) {
    if (sequence < 0) {
      throw new ConflictException();
    }
    return sequence;
  }
}
