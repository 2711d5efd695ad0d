package dev.neap;

import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/**
 * How to open a database. It is immutable: each {@code with} method returns a changed copy. Values
 * are checked when the database is opened.
 */
public final class Options {
  private static final Options DEFAULTS = new Options(OptionText.NONE, null, null);

  final OptionText text;
  final Resources resources;
  final DatabaseListener listener;

  private Options(OptionText text, Resources resources, DatabaseListener listener) {
    this.text = text;
    this.resources = resources;
    this.listener = listener;
  }

  /** Returns the options that create a missing database and sync every write. */
  public static Options defaults() {
    return DEFAULTS;
  }

  /** With false, a missing database is a {@link NotFoundException}. */
  public Options withCreate(boolean create) {
    return with("create", create);
  }

  /** With true, nothing on disk is created or changed, and other readers may open it too. */
  public Options withReadOnly(boolean readOnly) {
    return with("read_only", readOnly);
  }

  /** Sets the durability of writes that name none. The default is {@link Durability#SYNCED}. */
  public Options withDurability(Durability durability) {
    return with("durability", durability);
  }

  /** Sets how files are read. The default is {@link ReadMode#MAPPED}. */
  public Options withReadMode(ReadMode mode) {
    return with("read_mode", mode);
  }

  /** Sets the most memory to use, outside the Java heap. The default is 256 MiB. */
  public Options withMemoryBudget(long bytes) {
    return with("memory_budget", bytes + "B");
  }

  /** Sets the most log to keep for a feed that lags. The default is 4 GiB. */
  public Options withFeedRetention(long bytes) {
    return with("feed_retention", bytes + "B");
  }

  /** Sets whether it takes part in replication. The default is {@link Replication#OFF}. */
  public Options withReplication(Replication replication) {
    return with("replication", replication);
  }

  /**
   * Sets how long a primary's write waits to be confirmed, before it throws {@link
   * OutcomeUnknownException}. The default is 5 seconds. An interrupt does not end that wait.
   */
  public Options withConfirmTimeout(Duration timeout) {
    return with("confirm_timeout", TimeUnit.MILLISECONDS.convert(timeout) + "ms");
  }

  /** Shares memory and threads with other databases, in place of {@link #withMemoryBudget}. */
  public Options withResources(Resources resources) {
    return new Options(text, Objects.requireNonNull(resources), listener);
  }

  /** Sends events, from those of opening on, to a listener. By default they go nowhere. */
  public Options withListener(DatabaseListener listener) {
    return new Options(text, resources, Objects.requireNonNull(listener));
  }

  @Override
  public String toString() {
    return text.toString();
  }

  private Options with(String name, Object value) {
    return new Options(text.with(name, value), resources, listener);
  }
}
