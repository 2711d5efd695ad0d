package dev.neap;

import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * How to open a space. It is immutable: each {@code with} method returns a changed copy.
 *
 * <p>All but {@link #withCreate} are stored with the space. Each one that is given replaces the
 * stored one, and the others are kept.
 */
public final class SpaceOptions {
  private static final SpaceOptions DEFAULTS = new SpaceOptions(OptionText.NONE);
  private static final String TTL = "ttl";
  private static final String COMPRESSION = "compression";
  private static final String KEEP_NEWEST = "keep_newest";

  private final OptionText text;

  /**
   * The rule that, of the keys that share a prefix, only the greatest few stay. The others are
   * dropped in the background or by {@link Database#reclaim}.
   *
   * @param count how many stay
   * @param prefixBytes the length of the prefix
   */
  public record KeepNewest(int count, int prefixBytes) {}

  SpaceOptions(OptionText text) {
    this.text = text;
  }

  /** Returns the options that create a missing space and change nothing in an existing one. */
  public static SpaceOptions defaults() {
    return DEFAULTS;
  }

  /** With false, a missing space is a {@link NotFoundException}. */
  public SpaceOptions withCreate(boolean create) {
    return with("create", create);
  }

  /** Sets how long keys written from now on live, unless their put says otherwise. */
  public SpaceOptions withTtl(Duration ttl) {
    return with(TTL, TimeUnit.MILLISECONDS.convert(ttl) + "ms");
  }

  /** Removes a stored time to live. */
  public SpaceOptions withoutTtl() {
    return with(TTL, "none");
  }

  /** Sets how values written from now on are stored. */
  public SpaceOptions withCompression(Compression compression) {
    return with(COMPRESSION, compression);
  }

  /** Sets a {@link KeepNewest} rule. */
  public SpaceOptions withKeepNewest(int count, int prefixBytes) {
    return with(KEEP_NEWEST, count + ":" + prefixBytes);
  }

  /** Removes a stored {@link KeepNewest} rule. */
  public SpaceOptions withoutKeepNewest() {
    return with(KEEP_NEWEST, "all");
  }

  /** Returns the time to live, if there is one. */
  public Optional<Duration> ttl() {
    return text.get(TTL)
        .filter(ttl -> ttl.endsWith("ms"))
        .map(ttl -> Duration.ofMillis(Long.parseLong(ttl.replace("ms", ""))));
  }

  /** Returns the compression, which is {@link Compression#NONE} unless one is set. */
  public Compression compression() {
    return Compression.valueOf(text.get(COMPRESSION).orElse("none").toUpperCase(Locale.ROOT));
  }

  /** Returns the rule for old versions, if there is one. */
  public Optional<KeepNewest> keepNewest() {
    return text.get(KEEP_NEWEST)
        .map(rule -> rule.split(":"))
        .filter(rule -> rule.length == 2)
        .map(rule -> new KeepNewest(Integer.parseInt(rule[0]), Integer.parseInt(rule[1])));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof SpaceOptions that && text.equals(that.text);
  }

  @Override
  public int hashCode() {
    return text.hashCode();
  }

  /** Returns the options as the C API spells them. */
  @Override
  public String toString() {
    return text.toString();
  }

  private SpaceOptions with(String name, Object value) {
    return new SpaceOptions(text.with(name, value));
  }
}
