package dev.neap;

import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** When a key expires, to the millisecond. From then on it is absent. */
public final class Expiry {
  /** Says nothing, so that a put gets the time to live of its space. */
  public static final Expiry UNSET = new Expiry(Abi.EXPIRY_UNSET, 0);

  /** The key does not expire, whatever the time to live of its space. */
  public static final Expiry NEVER = new Expiry(Abi.EXPIRY_NEVER, 0);

  final int kind;
  final long millis;

  private Expiry(int kind, long millis) {
    this.kind = kind;
    this.millis = millis;
  }

  /** Returns the expiry that comes this long after the commit. */
  public static Expiry after(Duration lifetime) {
    if (lifetime.isNegative()) {
      throw new InvalidArgumentException("a lifetime cannot be negative: " + lifetime);
    }
    return new Expiry(Abi.EXPIRY_AFTER, TimeUnit.MILLISECONDS.convert(lifetime));
  }

  /** Returns the expiry at a time. One that has passed leaves the key absent. */
  public static Expiry at(Instant deadline) {
    var sinceEpoch = Duration.ofSeconds(deadline.getEpochSecond(), deadline.getNano());
    return new Expiry(Abi.EXPIRY_AT, Math.max(0, TimeUnit.MILLISECONDS.convert(sinceEpoch)));
  }

  /**
   * Returns the time, if this is an expiry {@link #at} one. That of a stored key is, or is never.
   */
  public Optional<Instant> deadline() {
    return kind == Abi.EXPIRY_AT ? Optional.of(Instant.ofEpochMilli(millis)) : Optional.empty();
  }

  /** Returns the duration, if this is an expiry {@link #after} one. */
  public Optional<Duration> lifetime() {
    return kind == Abi.EXPIRY_AFTER ? Optional.of(Duration.ofMillis(millis)) : Optional.empty();
  }

  static Expiry read(Memory memory, int offset) {
    int kind = memory.buffer().getInt(offset);
    long unsigned = memory.buffer().getLong(offset + Abi.EXPIRY_MS);
    return switch (kind) {
      case Abi.EXPIRY_UNSET -> UNSET;
      case Abi.EXPIRY_NEVER -> NEVER;
      default -> new Expiry(kind, unsigned < 0 ? Long.MAX_VALUE : unsigned);
    };
  }

  void write(Memory memory, int offset) {
    memory.buffer().putInt(offset, kind).putLong(offset + Abi.EXPIRY_MS, millis);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Expiry that && kind == that.kind && millis == that.millis;
  }

  @Override
  public int hashCode() {
    return Objects.hash(kind, millis);
  }

  @Override
  public String toString() {
    return deadline()
        .map(time -> "at " + time)
        .or(() -> lifetime().map(duration -> "after " + duration))
        .orElse(this == NEVER ? "never" : "unset");
  }
}
