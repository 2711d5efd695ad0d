package dev.neap.runner;

/** A status that the binding gives as a result, or rules out by its types, and does not throw. */
final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1;

  Refusal(String status) {
    super(status);
  }

  static void unless(boolean succeeded, String status) {
    if (!succeeded) {
      throw new Refusal(status);
    }
  }
}
