package dev.neap.runner;

import dev.neap.Database;
import dev.neap.Durability;
import dev.neap.Options;
import dev.neap.ReadMode;
import dev.neap.Replication;
import dev.neap.Resources;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;

final class DatabaseCommands {
  private record Event(Level level, String message) {}

  private static final Queue<Event> EVENTS = new ConcurrentLinkedQueue<>();

  private DatabaseCommands() {}

  static void addTo(Map<String, Runner.Command> commands) {
    commands.put("version", (in, out) -> out.add(Database.version()));
    commands.put("free", (in, out) -> free(in.forget()));
    commands.put("resources", (in, out) -> in.define(() -> new Resources(in.number())));
    commands.put("open", (in, out) -> in.define(() -> Database.open(in.text(), options(in))));
    commands.put("close", (in, out) -> in.handle(Database.class).close());
    commands.put("sync", (in, out) -> in.handle(Database.class).sync());
    commands.put("checkpoint", (in, out) -> in.handle(Database.class).checkpoint());
    commands.put("settle", (in, out) -> in.handle(Database.class).settle());
    commands.put("reclaim", (in, out) -> in.handle(Database.class).reclaim());
    commands.put("metrics", (in, out) -> out.add(in.handle(Database.class).metrics()));
    commands.put("samples", (in, out) -> samples(in.handle(Database.class), in.text(), out));
    commands.put("db-usage", (in, out) -> out.add(in.handle(Database.class).usage()));
    commands.put("events", (in, out) -> drainEvents(out));
  }

  private static void samples(Database db, String name, Answer out) {
    for (var sample : db.samples()) {
      if (sample.name().equals(name)) {
        new TreeMap<>(sample.labels()).forEach((label, value) -> out.add(label).add(value));
        out.add((long) sample.value());
      }
    }
  }

  private static void free(Object handle) throws Exception {
    if (handle instanceof AutoCloseable closeable) {
      closeable.close();
    }
  }

  private static void drainEvents(Answer out) {
    for (Event event = EVENTS.poll(); event != null; event = EVENTS.poll()) {
      out.add(event.level == Level.WARNING ? "warn" : event.level).add(event.message);
    }
  }

  private static Options options(Request in) {
    Options options = Options.defaults();
    while (in.hasMore()) {
      String[] option = in.text().split("=");
      String value = option[1];
      options =
          switch (option[0]) {
            case "create" -> options.withCreate(Boolean.parseBoolean(value));
            case "read_only" -> options.withReadOnly(Boolean.parseBoolean(value));
            case "durability" -> options.withDurability(Request.constant(Durability.class, value));
            case "read_mode" -> options.withReadMode(Request.constant(ReadMode.class, value));
            case "memory_budget" -> options.withMemoryBudget(size(value));
            case "feed_retention" -> options.withFeedRetention(size(value));
            case "replication" ->
                options.withReplication(Request.constant(Replication.class, value));
            case "confirm_timeout" ->
                options.withConfirmTimeout(
                    Duration.ofMillis(Long.parseLong(value.replace("ms", ""))));
            case "resources" -> options.withResources(in.named(value, Resources.class));
            case "events" ->
                options.withListener((level, text) -> EVENTS.add(new Event(level, text)));
            default -> throw new IllegalArgumentException("unknown option: " + option[0]);
          };
    }
    return options;
  }

  private static long size(String value) {
    return Long.parseLong(value.replace("B", ""));
  }
}
