package dev.neap;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

/** A handle that any number of calls may use at once. */
final class SharedHandle extends Handle {
  private static final AtomicLong LAST_ID = new AtomicLong();

  /** Stands for an optional handle that was not given. */
  static final SharedHandle NULL = new SharedHandle("nothing", 0, _ -> {}, null);

  /** Unlike the address, this is never used again. */
  private final long id = LAST_ID.incrementAndGet();

  SharedHandle(String kind, long address, LongConsumer free, Object dependency) {
    super(kind, address, free, dependency);
  }

  Call enter() {
    var call = new Call(this, Frame.occupy(id));
    if (isClosed()) {
      call.close();
      throw closedException();
    }
    return call;
  }

  @Override
  boolean isInUse() {
    return Frame.anyUses(id);
  }
}
