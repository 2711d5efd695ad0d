package dev.neap;

/**
 * A {@link MergeOperator}, {@link Filter} or {@link ProgressListener} threw the exception that is
 * this one's cause.
 */
public final class CallbackException extends NeapException {
  private static final long serialVersionUID = 1;

  CallbackException(Throwable cause) {
    super(Abi.INVALID_ARGUMENT, "a callback threw " + cause);
    initCause(cause);
  }
}
