package dev.neap.runner;

import dev.neap.Cursor;
import dev.neap.Database;
import dev.neap.Entry;
import dev.neap.Estimate;
import dev.neap.PinnedValue;
import dev.neap.Range;
import dev.neap.Scan;
import dev.neap.ScanOption;
import dev.neap.Snapshot;
import dev.neap.SpaceView;
import java.util.Map;
import java.util.OptionalInt;

final class ReadCommands {
  private ReadCommands() {}

  static void addTo(Map<String, Runner.Command> commands) {
    commands.put("get", (in, out) -> out.add(in.view().get(in.bytes())));
    commands.put("get-pinned", ReadCommands::getPinned);
    commands.put("get-part", ReadCommands::getPart);
    commands.put("get-many", (in, out) -> in.view().getAll(in.rest(in::bytes)).forEach(out::add));
    commands.put("exists", (in, out) -> out.add(in.view().contains(in.bytes())));
    commands.put("value-len", ReadCommands::valueLength);
    commands.put("expiry", (in, out) -> out.add(in.view().expiry(in.bytes()).orElse(null)));
    commands.put(
        "expiry-many",
        (in, out) -> in.view().expiries(in.rest(in::bytes)).forEach(e -> out.add(e.orElse(null))));
    commands.put("estimate", ReadCommands::estimate);

    commands.put("scan", (in, out) -> scan(in.view(), in.rangeToRead(), in, out));
    commands.put("scan-prefix", (in, out) -> scan(in.view(), Range.prefix(in.bytes()), in, out));
    commands.put(
        "iter", (in, out) -> in.define(() -> in.view().cursor(in.rangeToRead(), flags(in))));
    commands.put(
        "iter-prefix",
        (in, out) -> in.define(() -> in.view().cursor(Range.prefix(in.bytes()), flags(in))));
    commands.put("next", (in, out) -> land(in.handle(Cursor.class).next(), out));
    commands.put("prev", (in, out) -> land(in.handle(Cursor.class).previous(), out));
    commands.put("seek", (in, out) -> land(in.handle(Cursor.class).seekCeiling(in.bytes()), out));
    commands.put(
        "seek-back", (in, out) -> land(in.handle(Cursor.class).seekFloor(in.bytes()), out));

    commands.put("snapshot", (in, out) -> in.define(() -> in.handle(Database.class).snapshot()));
    commands.put("sequence", (in, out) -> out.add(in.handle(Snapshot.class).sequence()));
    commands.put("view", (in, out) -> in.define(() -> in.handle(Snapshot.class).view(in.space())));
  }

  private static void getPinned(Request in, Answer out) {
    try (PinnedValue value = in.view().pin(in.bytes())) {
      out.add(value == null ? null : value.toByteArray());
    }
  }

  private static void getPart(Request in, Answer out) {
    out.add(
        in.view().getPart(in.bytes(), in.number(), (int) Math.min(in.number(), Integer.MAX_VALUE)));
  }

  private static void valueLength(Request in, Answer out) {
    OptionalInt length = in.view().valueLength(in.bytes());
    out.add(length.isPresent() ? length.getAsInt() : null);
  }

  private static void estimate(Request in, Answer out) {
    Estimate estimate = in.view().estimate(in.rangeToRead());
    out.add(estimate.keys()).add(estimate.bytes());
  }

  private static void scan(SpaceView view, Range range, Request in, Answer out) {
    try (Scan scan = view.scan(range, flags(in))) {
      for (Entry entry : scan) {
        out.add(entry);
      }
    }
  }

  private static ScanOption[] flags(Request in) {
    return in.rest(() -> in.constant(ScanOption.class)).toArray(ScanOption[]::new);
  }

  private static void land(Entry entry, Answer out) {
    if (entry != null) {
      out.add(entry);
    }
  }
}
