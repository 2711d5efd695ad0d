package dev.neap;

/** A failure of Neap. Each cause that a program may act on has a subclass. */
public class NeapException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The C API's number for the failure. */
  private final int status;

  NeapException(int status, String message) {
    super(message);
    this.status = status;
  }

  static NeapException of(int status, String message) {
    return switch (status) {
      case Abi.INVALID_ARGUMENT -> new InvalidArgumentException(message);
      case Abi.CLOSED -> new ClosedException(message);
      case Abi.LOCKED -> new LockedException(message);
      case Abi.READ_ONLY -> new ReadOnlyException(message);
      case Abi.NO_SPACE -> new DiskFullException(message);
      case Abi.IO -> new DiskException(message);
      case Abi.CORRUPT -> new CorruptionException(message);
      case Abi.UNSUPPORTED -> new UnsupportedFormatException(message);
      case Abi.INTERNAL -> new InternalException(message);
      case Abi.SPACE_DROPPED -> new SpaceDroppedException(message);
      case Abi.FELL_BEHIND -> new FellBehindException(message);
      case Abi.CANCELLED -> new CancelledException(message);
      case Abi.OUTCOME_UNKNOWN -> new OutcomeUnknownException(message);
      case Abi.SUPERSEDED -> new SupersededException(message);
      case Abi.DIVERGED -> new DivergedException(message);
      default -> new NeapException(status, message);
    };
  }

  /** Returns the name that the failure has in every language, such as {@code "NEAP_CLOSED"}. */
  public String status() {
    return Text.at(Jni.statusName(status));
  }
}
