package dev.neap;

/**
 * Hears how far a long call has come: at the start, about once a MiB, and at the end. It runs on
 * the calling thread and under no lock, so unlike other callbacks it may write.
 *
 * <p>If it throws, the call stops. The exception comes out as a {@link CallbackException}, even if
 * the work is done.
 */
@FunctionalInterface
public interface ProgressListener {
  /** Lets every call go on. */
  ProgressListener NONE = (doneBytes, totalBytes) -> true;

  /**
   * Returns true to go on. With false the call throws {@link CancelledException}, unless its work
   * is done.
   */
  boolean onProgress(long doneBytes, long totalBytes);
}
