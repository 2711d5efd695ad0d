package dev.neap;

/** A fault in Neap itself. The database takes no more writes until it is reopened. */
public final class InternalException extends NeapException {
  private static final long serialVersionUID = 1;

  InternalException(String message) {
    super(Abi.INTERNAL, message);
  }
}
