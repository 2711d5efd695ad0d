package dev.neap;

/**
 * The database, space, table, consumer or subscriber is not there. A missing key is never an
 * exception.
 */
public final class NotFoundException extends NeapException {
  private static final long serialVersionUID = 1;

  NotFoundException(String message) {
    super(Abi.NOT_FOUND, message);
  }

  static NotFoundException noDatabase(byte[] path) {
    return new NotFoundException("there is no database at " + Text.decode(path));
  }
}
