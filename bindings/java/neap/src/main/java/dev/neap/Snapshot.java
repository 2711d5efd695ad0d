package dev.neap;

import java.util.IdentityHashMap;
import java.util.Map;

/**
 * A database as it was at one moment, across all its spaces. Until it is closed, the memory and
 * files of that moment are not given back.
 */
public final class Snapshot implements AutoCloseable {
  private final SharedHandle handle;
  private final SharedHandle database;
  private final long sequence;
  private final Map<Space, SpaceView> views = new IdentityHashMap<>(4);

  private Snapshot(long address, SharedHandle database) {
    this.sequence = Jni.snapshotSequence(address);
    this.handle = new SharedHandle("snapshot", address, Jni::snapshotFree, database);
    this.database = database;
  }

  static Snapshot of(SharedHandle database) {
    try (Call call = database.enter()) {
      return new Snapshot(Jni.snapshotOpen(call.handle()), database);
    }
  }

  /** Returns the sequence number of the last commit that the snapshot sees. */
  public long sequence() {
    return sequence;
  }

  /**
   * Returns a space as it was then. The view is closed with the snapshot.
   *
   * @throws NotFoundException if the space did not exist then
   */
  public synchronized SpaceView view(Space space) {
    handle.checkOpen();
    database.checkOpen();
    return views.computeIfAbsent(space, this::openView);
  }

  /** Closes the snapshot and its views. Their scans and cursors go on until they are closed. */
  @Override
  public synchronized void close() {
    handle.close();
    views.values().forEach(view -> view.handle.close());
    views.clear();
  }

  private SpaceView openView(Space space) {
    try (Call snapshot = handle.enter();
        Call live = space.handle.enter()) {
      long view = Jni.snapshotSpace(snapshot.handle(), live.handle());
      if (view == 0) {
        throw new NotFoundException("the snapshot has no space called " + space);
      }
      return new SpaceView("snapshot", view, database);
    }
  }
}
