package dev.neap.runner;

import dev.neap.Database;
import dev.neap.Feed;
import dev.neap.FeedEntry;
import java.time.Duration;
import java.util.List;
import java.util.Map;

final class FeedCommands {
  private FeedCommands() {}

  static void addTo(Map<String, Runner.Command> commands) {
    commands.put("feed", (in, out) -> in.define(() -> in.handle(Database.class).feed(in.number())));
    commands.put(
        "consumer", (in, out) -> in.define(() -> in.handle(Database.class).consumer(in.text())));
    commands.put("read", FeedCommands::read);
    commands.put("position", (in, out) -> out.add(in.handle(Feed.class).position()));
    commands.put("acknowledge", (in, out) -> in.handle(Feed.class).acknowledge(in.number()));
    commands.put(
        "consumers",
        (in, out) ->
            in.handle(Database.class).consumers().forEach((name, at) -> out.add(name).add(at)));
    commands.put(
        "remove-consumer",
        (in, out) ->
            Refusal.unless(in.handle(Database.class).removeConsumer(in.text()), "NOT_FOUND"));
  }

  private static void read(Request in, Answer out) throws InterruptedException {
    Feed feed = in.handle(Feed.class);
    long wanted = in.number();
    Duration timeout = Duration.ofMillis(in.number());
    while (wanted > 0) {
      List<FeedEntry> entries = feed.poll(timeout);
      Refusal.unless(!entries.isEmpty(), "TIMEOUT");
      for (FeedEntry entry : entries) {
        out.add(entry.sequence()).add(entry.change()).add(entry.endsCommit() ? "end" : "more");
      }
      wanted -= entries.size();
    }
  }
}
