package dev.neap;

import java.lang.System.Logger.Level;

/**
 * Hears of background errors and notable events. {@code System.getLogger("neap")::log} is one.
 *
 * <p>It runs on any thread, perhaps on several at once, and holds up the work that it is told
 * about. What it throws goes to that thread's uncaught exception handler.
 */
@FunctionalInterface
public interface DatabaseListener {
  /**
   * Receives one event.
   *
   * @param level {@code ERROR} if writes have stopped or data is damaged, {@code WARNING} if
   *     background work will be tried again, {@code INFO} for opening, recovery and closing, and
   *     {@code DEBUG} for routine work
   * @param message one line
   */
  void onEvent(Level level, String message);
}
