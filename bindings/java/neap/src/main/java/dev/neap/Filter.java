package dev.neap;

/**
 * Decides which keys of a space should go. It runs in the background or in {@link
 * Database#reclaim}, on one thread at a time.
 *
 * <p>If it throws, the key is kept. The exception comes out of {@code reclaim} as a {@link
 * CallbackException}. The first one in the background goes to the uncaught exception handler.
 */
@FunctionalInterface
public interface Filter {
  /** Returns true to delete the key, unless it has been written again meanwhile. */
  boolean shouldDrop(Candidate candidate);
}
