package dev.neap.runner;

import dev.neap.Candidate;
import dev.neap.Compression;
import dev.neap.Database;
import dev.neap.MergeOp;
import dev.neap.SpaceOptions;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;

final class SpaceCommands {
  private static final byte[] OLD = "old".getBytes(StandardCharsets.US_ASCII);
  private static final byte[] STALE = "stale".getBytes(StandardCharsets.US_ASCII);

  private SpaceCommands() {}

  static void addTo(Map<String, Runner.Command> commands) {
    commands.put(
        "space",
        (in, out) -> in.define(() -> in.handle(Database.class).space(in.text(), options(in))));
    commands.put("name", (in, out) -> out.add(in.view().name()));
    commands.put("options", (in, out) -> out.add(spell(in.space().options())));
    commands.put("spaces", (in, out) -> in.handle(Database.class).spaceNames().forEach(out::add));
    commands.put("clear", (in, out) -> in.space().clear());
    commands.put(
        "drop",
        (in, out) -> Refusal.unless(in.handle(Database.class).dropSpace(in.text()), "NOT_FOUND"));
    commands.put("space-usage", (in, out) -> out.add(in.space().usage()));
    commands.put(
        "set-merge-operator", (in, out) -> in.space().setMergeOperator(SpaceCommands::join));
    commands.put("set-filter", (in, out) -> in.space().setFilter(SpaceCommands::isOldOrStale));
    commands.put("remove-filter", (in, out) -> in.space().removeFilter());

    commands.put("put", (in, out) -> in.space().put(in.bytes(), in.bytes(), in.expiry()));
    commands.put("delete", (in, out) -> in.space().delete(in.bytes()));
    commands.put("delete-range", (in, out) -> in.space().deleteRange(in.rangeToDelete()));
    commands.put(
        "swap",
        (in, out) ->
            Refusal.unless(
                in.space().compareAndSet(in.bytes(), in.bytes(), in.bytes()), "CONFLICT"));
    commands.put(
        "merge", (in, out) -> in.space().merge(in.bytes(), in.constant(MergeOp.class), in.bytes()));
    commands.put(
        "merge-get",
        (in, out) ->
            out.add(in.space().mergeAndGet(in.bytes(), in.constant(MergeOp.class), in.bytes())));
  }

  private static byte[] join(byte[] key, byte[] value, byte[] operand) {
    if (operand.length == 0) {
      throw new IllegalArgumentException("the operand is empty");
    }
    byte[] start = value == null ? key : value;
    byte separator = (byte) (value == null ? ':' : ',');
    return ByteBuffer.allocate(start.length + 1 + operand.length)
        .put(start)
        .put(separator)
        .put(operand)
        .array();
  }

  private static boolean isOldOrStale(Candidate candidate) {
    return Arrays.equals(candidate.key(), OLD) || Arrays.equals(candidate.value(), STALE);
  }

  private static SpaceOptions options(Request in) {
    SpaceOptions options = SpaceOptions.defaults();
    while (in.hasMore()) {
      String[] parts = in.text().split("[=:]");
      String value = parts[1];
      options =
          switch (parts[0]) {
            case "create" -> options.withCreate(Boolean.parseBoolean(value));
            case "compression" ->
                options.withCompression(Request.constant(Compression.class, value));
            case "ttl" ->
                value.equals("none")
                    ? options.withoutTtl()
                    : options.withTtl(Duration.ofMillis(Long.parseLong(value.replace("ms", ""))));
            case "keep_newest" ->
                value.equals("all")
                    ? options.withoutKeepNewest()
                    : options.withKeepNewest(Integer.parseInt(value), Integer.parseInt(parts[2]));
            default -> throw new IllegalArgumentException("unknown option: " + parts[0]);
          };
    }
    return options;
  }

  private static String spell(SpaceOptions options) {
    return "ttl=%s,compression=%s,keep_newest=%s"
        .formatted(
            options.ttl().map(ttl -> ttl.toMillis() + "ms").orElse("none"),
            options.compression() == Compression.LZ4 ? "lz4" : "none",
            options
                .keepNewest()
                .map(rule -> rule.count() + ":" + rule.prefixBytes())
                .orElse("all"));
  }
}
