package dev.neap;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * What one running call needs: native memory for its arguments and results, and a hazard slot that
 * says which handle it is using.
 *
 * <p>A thread returns to the frame that it had last, so calls on one handle share no cache line
 * that is written. There are as many frames as calls have ever run at once, however many threads,
 * virtual ones too, come and go. Their memory is never freed, so a stray view of it is harmless.
 */
final class Frame {
  private static final int INPUT_BYTES = 64 << 10;
  private static final int OUTPUT_BYTES = 256 << 10;
  private static final long VACANT = 0;

  /** The index of the one cell in use. The others keep its neighbours off its cache lines. */
  private static final int HAZARD = 16;

  private static final ThreadLocal<int[]> LAST_INDEX = ThreadLocal.withInitial(() -> new int[1]);
  private static volatile Frame[] all = {};

  final Memory input = Memory.allocate(INPUT_BYTES);
  final Memory output = Memory.allocate(OUTPUT_BYTES);
  private final AtomicLongArray cells = new AtomicLongArray(2 * HAZARD);

  private Frame() {}

  /** Takes a vacant frame, and in the same atomic step announces the use of a handle. */
  static Frame occupy(long handleId) {
    int[] last = LAST_INDEX.get();
    Frame[] frames = all;
    return last[0] < frames.length && frames[last[0]].tryOccupy(handleId)
        ? frames[last[0]]
        : occupyAnother(handleId, last);
  }

  static boolean anyUses(long handleId) {
    for (Frame frame : all) {
      if (frame.cells.get(HAZARD) == handleId) {
        return true;
      }
    }
    return false;
  }

  void vacate() {
    cells.set(HAZARD, VACANT);
  }

  private boolean tryOccupy(long handleId) {
    return cells.compareAndSet(HAZARD, VACANT, handleId);
  }

  private static Frame occupyAnother(long handleId, int[] last) {
    for (Frame[] frames = all; ; frames = grow(frames)) {
      for (int step = 1; step <= frames.length; step++) {
        int index = (last[0] + step) % frames.length;
        if (frames[index].cells.get(HAZARD) == VACANT && frames[index].tryOccupy(handleId)) {
          last[0] = index;
          return frames[index];
        }
      }
    }
  }

  private static synchronized Frame[] grow(Frame[] full) {
    if (all == full) {
      Frame[] more = Arrays.copyOf(full, full.length + 1);
      more[full.length] = new Frame();
      all = more;
    }
    return all;
  }
}
