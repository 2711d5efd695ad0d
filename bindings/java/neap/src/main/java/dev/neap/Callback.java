package dev.neap;

import java.lang.System.Logger.Level;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/**
 * What the glue calls. It holds this only weakly and the database holds it strongly, so a callback
 * that refers to its own database does not keep a forgotten one open.
 *
 * <p>Nothing is thrown back into the engine. A failure goes to the call that this thread is in, if
 * that is one that runs callbacks, and otherwise to the thread's uncaught exception handler.
 */
final class Callback {
  /** The first failure of a callback in the present {@link #reporting} call, if there is one. */
  private static final ThreadLocal<Throwable[]> FAILURE = new ThreadLocal<>();

  private final Object target;
  private final Set<Callback> owner;
  private final AtomicBoolean failedInBackground = new AtomicBoolean();

  private Callback(Object target, Set<Callback> owner) {
    this.target = target;
    this.owner = owner;
  }

  /** Returns the context to give C. {@code owner} holds the callback until C releases it. */
  static long register(Object target, Set<Callback> owner) {
    var callback = new Callback(target, owner);
    owner.add(callback);
    return Jni.contextNew(callback);
  }

  /** Makes a call that may run a callback on this thread, and throws if the callback does. */
  static <T> T reporting(Supplier<T> call) {
    Throwable[] outer = FAILURE.get();
    Throwable[] failure = {null};
    FAILURE.set(failure);
    T result = null;
    try {
      result = call.get();
    } catch (InvalidArgumentException | CancelledException refusal) {
      if (failure[0] == null) {
        throw refusal;
      }
    } catch (NeapException unrelated) {
      if (failure[0] != null) {
        unrelated.addSuppressed(failure[0]);
      }
      throw unrelated;
    } finally {
      FAILURE.set(outer);
    }
    if (failure[0] != null) {
      throw new CallbackException(failure[0]);
    }
    return result;
  }

  static void reporting(Runnable call) {
    reporting(() -> {
      call.run();
      return null;
    });
  }

  // The glue calls these five in one way, so each gives an answer even where none is needed.

  private boolean event(int level, long message) {
    try {
      ((DatabaseListener) target).onEvent(level(level), Text.at(message));
      return true;
    } catch (Throwable e) {
      reportUncaught(e);
      return false;
    }
  }

  private boolean progress(long doneBytes, long totalBytes) {
    try {
      return ((ProgressListener) target).onProgress(doneBytes, totalBytes);
    } catch (Throwable e) {
      report(e);
      return false;
    }
  }

  private boolean merge(
      long key, int keyLen, long value, int valueLen, long operand, int operandLen, long result) {
    try {
      byte[] merged =
          ((MergeOperator) target)
              .merge(
                  Jni.copy(key, keyLen),
                  valueLen == Abi.ABSENT ? null : Jni.copy(value, valueLen),
                  Jni.copy(operand, operandLen));
      Jni.mergeResultAppend(result, Objects.requireNonNull(merged, "the merged value"));
      return true;
    } catch (Throwable e) {
      report(e);
      return false;
    }
  }

  private boolean filter(long key, int keyLen, long address) {
    var candidate = new Candidate(Jni.copy(key, keyLen), address);
    try {
      return ((Filter) target).shouldDrop(candidate);
    } catch (Throwable e) {
      report(e);
      return false;
    } finally {
      candidate.expire();
    }
  }

  private boolean release() {
    return owner.remove(this);
  }

  private static Level level(int level) {
    return switch (level) {
      case Abi.LEVEL_ERROR -> Level.ERROR;
      case Abi.LEVEL_WARN -> Level.WARNING;
      case Abi.LEVEL_INFO -> Level.INFO;
      default -> Level.DEBUG;
    };
  }

  private void report(Throwable e) {
    Throwable[] failure = FAILURE.get();
    if (failure == null) {
      // A broken filter would otherwise print a stack trace for every key.
      if (!failedInBackground.getAndSet(true)) {
        reportUncaught(e);
      }
    } else if (failure[0] == null) {
      failure[0] = e;
    }
  }

  private static void reportUncaught(Throwable e) {
    Thread thread = Thread.currentThread();
    thread.getUncaughtExceptionHandler().uncaughtException(thread, e);
  }
}
