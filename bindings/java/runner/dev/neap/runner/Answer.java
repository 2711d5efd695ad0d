package dev.neap.runner;

import dev.neap.Change;
import dev.neap.Entry;
import dev.neap.Expiry;
import dev.neap.Upserted;
import dev.neap.Usage;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.Locale;

/** The line that answers a command. */
final class Answer {
  private final StringBuilder line;

  Answer(String status) {
    line = new StringBuilder(status);
  }

  /** Adds the words of a result. Null is absent. */
  Answer add(Object result) {
    switch (result) {
      case null -> line.append(" -");
      case byte[] bytes -> line.append(" x").append(HexFormat.of().formatHex(bytes));
      case Entry entry -> add(entry.key()).add(entry.value());
      case Usage usage ->
          add(usage.liveBytes())
              .add(usage.deadBytes())
              .add(usage.heldBytes())
              .add(usage.reservedBytes());
      case Upserted upserted -> add(upserted.before().orElse(null)).add(upserted.after());
      case Change change -> addChange(change);
      case Expiry expiry -> add(spell(expiry));
      case Enum<?> constant -> add(constant.name().toLowerCase(Locale.ROOT).replace('_', '-'));
      default -> add(result.toString().getBytes(StandardCharsets.UTF_8));
    }
    return this;
  }

  @Override
  public String toString() {
    return line.toString();
  }

  private void addChange(Change change) {
    boolean toEnd = change.kind() == Change.Kind.DELETE_RANGE && change.value().length == 0;
    add(change.kind()).add(change.space()).add(change.key()).add(toEnd ? null : change.value());
    boolean expires = change.kind() == Change.Kind.PUT || change.kind() == Change.Kind.EXPIRED;
    add(expires ? change.expiry() : change.mergeOp());
  }

  private static String spell(Expiry expiry) {
    return expiry
        .deadline()
        .map(time -> "at:" + time.toEpochMilli())
        .or(() -> expiry.lifetime().map(duration -> "after:" + duration.toMillis()))
        .orElse(expiry.equals(Expiry.NEVER) ? "never" : "unset");
  }
}
