package dev.neap.runner;

import dev.neap.Database;
import dev.neap.Expired;
import dev.neap.Page;
import dev.neap.Query;
import dev.neap.Table;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

final class TableCommands {
  private TableCommands() {}

  static void addTo(Map<String, Runner.Command> commands) {
    commands.put("table", (in, out) -> in.define(() -> open(in)));
    commands.put("tables", (in, out) -> in.handle(Database.class).tableNames().forEach(out::add));
    commands.put(
        "table-drop",
        (in, out) -> Refusal.unless(in.handle(Database.class).dropTable(in.text()), "NOT_FOUND"));
    commands.put("table-definition", (in, out) -> out.add(table(in).definition()));
    commands.put("table-count", (in, out) -> out.add(count(table(in), in.textOrNull())));
    commands.put("table-upsert", (in, out) -> out.add(table(in).upsert(in.text())));
    commands.put(
        "table-upsert-many", (in, out) -> table(in).upsertMany(in.text()).forEach(out::add));
    commands.put("table-get", (in, out) -> out.add(get(table(in), in.text(), in.textOrNull())));
    commands.put(
        "table-delete", (in, out) -> out.add(delete(table(in), in.text(), in.textOrNull())));
    commands.put("table-scan", TableCommands::scan);
    commands.put("table-subscribe", (in, out) -> out.add(table(in).subscribe(in.text())));
    commands.put("table-expired", TableCommands::expired);
    commands.put("table-acknowledge", (in, out) -> table(in).acknowledge(in.text(), in.number()));
    commands.put(
        "table-unsubscribe",
        (in, out) -> Refusal.unless(table(in).unsubscribe(in.text()), "NOT_FOUND"));
    commands.put(
        "table-subscribers",
        (in, out) -> table(in).subscribers().forEach((name, id) -> out.add(name).add(id)));
    commands.put("table-expire", (in, out) -> table(in).expire());
  }

  private static Table table(Request in) {
    return in.handle(Table.class);
  }

  private static Table open(Request in) {
    Database db = in.handle(Database.class);
    String name = in.text();
    String definition = in.textOrNull();
    return definition == null ? db.table(name) : db.table(name, definition);
  }

  private static long count(Table table, String index) {
    return index == null ? table.count() : table.count(index);
  }

  private static String get(Table table, String hash, String sort) {
    return (sort == null ? table.get(hash) : table.get(hash, sort)).orElse(null);
  }

  private static String delete(Table table, String hash, String sort) {
    return (sort == null ? table.delete(hash) : table.delete(hash, sort)).orElse(null);
  }

  private static void scan(Request in, Answer out) {
    Table table = table(in);
    Query query = Optional.ofNullable(in.textOrNull()).map(Query.all()::index).orElse(Query.all());
    query = Optional.ofNullable(in.textOrNull()).map(query::hash).orElse(query);
    query = Optional.ofNullable(in.textOrNull()).map(query::since).orElse(query);
    query = query.limit((int) in.number());
    Page page = table.scan(in.hasMore() ? query.backward() : query);
    page.documents().forEach(out::add);
    while (page.next().isPresent()) {
      page = table.scan(page.next().get());
      page.documents().forEach(out.add("/")::add);
    }
  }

  private static void expired(Request in, Answer out) throws InterruptedException {
    List<Expired> all =
        table(in).expired(in.number(), (int) in.number(), Duration.ofMillis(in.number()));
    Refusal.unless(!all.isEmpty(), "TIMEOUT");
    all.forEach(expired -> out.add(expired.id()).add(expired.document()));
  }
}
