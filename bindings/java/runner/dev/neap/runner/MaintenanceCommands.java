package dev.neap.runner;

import dev.neap.Database;
import dev.neap.Finding;
import dev.neap.Linking;
import dev.neap.ProgressListener;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

final class MaintenanceCommands {
  /** What the last long call has told its listener. */
  private static final List<Long> REPORTS = new ArrayList<>();

  private static final class Settings {
    Linking linking = Linking.WHERE_POSSIBLE;
    ProgressListener listener = ProgressListener.NONE;
    long cancelAt = Long.MAX_VALUE;

    Settings(Request in) {
      REPORTS.clear();
      while (in.hasMore()) {
        String[] option = in.text().split("=");
        switch (option[0]) {
          case "links" -> linking = Linking.NEVER;
          case "progress" -> listener = this::note;
          case "cancel_at" -> cancelAt = Long.parseLong(option[1]);
          default -> throw new IllegalArgumentException("unknown option: " + option[0]);
        }
      }
    }

    private boolean note(long done, long total) {
      REPORTS.addAll(List.of(done, total));
      return done < cancelAt;
    }
  }

  private MaintenanceCommands() {}

  static void addTo(Map<String, Runner.Command> commands) {
    commands.put(
        "verify", (in, out) -> in.handle(Database.class).verify(new Settings(in).listener));
    commands.put("backup", MaintenanceCommands::backup);
    commands.put(
        "repair",
        (in, out) ->
            Database.repair(Path.of(in.text()), Path.of(in.text()), new Settings(in).listener)
                .forEach(finding -> describe(finding, out).add(finding.message())));
    commands.put("progress", (in, out) -> REPORTS.forEach(out::add));
  }

  private static void backup(Request in, Answer out) throws InterruptedException {
    Database db = in.handle(Database.class);
    Path directory = Path.of(in.text());
    var settings = new Settings(in);
    out.add(db.backup(directory, settings.linking, settings.listener));
  }

  private static Answer describe(Finding finding, Answer out) {
    return switch (finding) {
      case Finding.LostKey lost -> out.add("key").add(lost.space()).add(lost.key()).add("");
      case Finding.LostRange lost ->
          out.add("range").add(lost.space()).add(lost.range().lower()).add(lost.range().upper());
      case Finding.LostConsumer lost -> out.add("consumer").add("").add(lost.name()).add("");
      case Finding.LostCommits _ -> out.add("commits").add("").add("").add("");
    };
  }
}
