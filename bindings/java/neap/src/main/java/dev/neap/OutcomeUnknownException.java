package dev.neap;

/** Backups did not confirm the write in time. It may yet take effect, or never. */
public final class OutcomeUnknownException extends NeapException {
  private static final long serialVersionUID = 1;

  OutcomeUnknownException(String message) {
    super(Abi.OUTCOME_UNKNOWN, message);
  }
}
