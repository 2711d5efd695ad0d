package dev.neap;

import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** The calls that read a whole database, report their progress, and can be stopped. */
final class Maintenance {
  private interface LongCall<T> {
    T run(Call call, long context);
  }

  private Maintenance() {}

  static void verify(SharedHandle db, ProgressListener listener) throws InterruptedException {
    watch(
        db,
        listener,
        (call, context) -> {
          Jni.verify(call.handle(), context);
          return null;
        });
  }

  static long backup(SharedHandle db, Path directory, Linking linking, ProgressListener listener)
      throws InterruptedException {
    byte[] path = Text.encode(directory);
    return watch(
        db,
        listener,
        (call, context) ->
            Jni.backup(call.handle(), call.passString(path), linking.flags, context));
  }

  static List<Finding> repair(Path directory, Path destination, ProgressListener listener)
      throws InterruptedException {
    byte[] from = Text.encode(directory);
    byte[] to = Text.encode(destination);
    return watch(
        SharedHandle.NULL,
        listener,
        (call, context) -> {
          long report = Jni.repair(call.passString(from), call.passString(to), context);
          if (report == 0) {
            throw NotFoundException.noDatabase(from);
          }
          try {
            return findings(report, call.allocate(Abi.FINDING_SIZE));
          } finally {
            Jni.reportFree(report);
          }
        });
  }

  /** An interrupt that comes too late to stop the call stays pending. */
  private static <T> T watch(SharedHandle handle, ProgressListener listener, LongCall<T> longCall)
      throws InterruptedException {
    Objects.requireNonNull(listener, "listener");
    throwIfInterrupted();
    ProgressListener interruptible =
        (done, total) ->
            listener.onProgress(done, total) && !Thread.currentThread().isInterrupted();
    Set<Callback> owner = new HashSet<>();
    long context = Callback.register(interruptible, owner);
    try (Call call = handle.enter()) {
      return Callback.reporting(() -> longCall.run(call, context));
    } catch (CancelledException cancelled) {
      throwIfInterrupted();
      throw cancelled;
    } finally {
      Jni.contextFree(context);
      Reference.reachabilityFence(owner);
    }
  }

  private static void throwIfInterrupted() throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
  }

  private static List<Finding> findings(long report, Memory out) {
    var findings = new ArrayList<Finding>();
    while (Jni.reportFinding(report, findings.size(), out.address())) {
      findings.add(finding(out));
    }
    return List.copyOf(findings);
  }

  private static Finding finding(Memory fields) {
    int kind = fields.buffer().getInt(0);
    String space = Text.decode(fields.referencedBytes(Abi.FINDING_SPACE));
    byte[] lower = fields.referencedBytes(Abi.FINDING_LOWER);
    byte[] upper = fields.referencedBytes(Abi.FINDING_UPPER);
    String message = Text.at(fields.buffer().getLong(Abi.FINDING_MESSAGE));
    return switch (kind) {
      case Abi.LOSS_KEY -> new Finding.LostKey(space, lower, message);
      case Abi.LOSS_RANGE ->
          new Finding.LostRange(
              space, upper.length == 0 ? Range.from(lower) : Range.between(lower, upper), message);
      case Abi.LOSS_COMMITS -> new Finding.LostCommits(message);
      case Abi.LOSS_CONSUMER -> new Finding.LostConsumer(Text.decode(lower), message);
      default -> throw new InternalException("a finding has the unknown kind " + kind);
    };
  }
}
