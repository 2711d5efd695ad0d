package dev.neap.ycsb;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.neap.Batch;
import dev.neap.Database;
import dev.neap.Entry;
import dev.neap.Range;
import dev.neap.Space;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs YCSB's own client, with data checking on, on copies of one loaded database. */
class WorkloadsTest {
  private static final int RECORDS = 2000;
  private static final int OPERATIONS = 4000;
  private static final Pattern OUTCOME = Pattern.compile("\\[([A-Z-]+)], Return=(\\w+), (\\d+)");

  @TempDir static Path loaded;
  @TempDir Path copy;

  @BeforeAll
  static void load() throws Exception {
    assertEquals(Map.of("INSERT OK", RECORDS), ycsb(loaded, "-load", ""));
  }

  @BeforeEach
  void copyDatabase() throws Exception {
    try (Stream<Path> files = Files.list(loaded)) {
      for (Path file : files.toList()) {
        Files.copy(file, copy.resolve(file.getFileName()));
      }
    }
  }

  // The jar does not carry the files that define the six core workloads.
  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "A, READ UPDATE, readproportion=0.5 updateproportion=0.5",
    "B, READ UPDATE, readproportion=0.95 updateproportion=0.05",
    "C, READ, readproportion=1",
    "D, READ INSERT, readproportion=0.95 insertproportion=0.05 requestdistribution=latest",
    "E, SCAN INSERT, scanproportion=0.95 insertproportion=0.05 maxscanlength=100",
    "F, READ UPDATE, readproportion=0.5 readmodifywriteproportion=0.5",
  })
  void everyOperationSucceeds(String workload, String operations, String mix) throws Exception {
    Map<String, Integer> outcomes = ycsb(copy, "-t", mix);

    assertEquals(outcomes.get("READ OK"), outcomes.remove("VERIFY OK"), "each read is checked");
    assertEquals(Set.of(operations.replaceAll("(\\w+) ?", "$1 OK,").split(",")), outcomes.keySet());
    if (workload.equals("F")) {
      // Each of its updates belongs to an operation that is also counted as a read.
      outcomes.remove("UPDATE OK");
    }
    assertEquals(OPERATIONS, outcomes.values().stream().mapToInt(count -> count).sum());
  }

  @Test
  void wrongDataIsNoticed() throws Exception {
    try (Database db = Database.open(copy);
        Batch batch = new Batch()) {
      Space table = db.space("usertable");
      for (Entry entry : table.scan(Range.all())) {
        Map<String, String> row = Rows.decode(entry.value());
        row.put("field3", row.get("field4"));
        batch.put(table, entry.key(), Rows.encode(row));
      }
      db.commit(batch);
    }
    Map<String, Integer> outcomes =
        ycsb(copy, "-t", "readproportion=0.5 scanproportion=0.5 maxscanlength=1");
    assertEquals(
        Set.of("READ OK", "VERIFY UNEXPECTED_STATE", "SCAN UNEXPECTED_STATE"), outcomes.keySet());
  }

  /** Returns how many operations of each kind ended in each way, such as "READ OK". */
  private static Map<String, Integer> ycsb(Path database, String phase, String mix)
      throws Exception {
    var command = new ArrayList<String>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-Xcheck:jni", "--enable-native-access=ALL-UNNAMED"));
    command.addAll(
        List.of("-cp", System.getProperty("java.class.path"), "site.ycsb.Client", phase));
    command.addAll(List.of("-db", NeapClient.class.getName(), "-threads", "4"));
    command.addAll(List.of("-p", "neap.path=" + database));
    String properties =
        "workload=site.ycsb.workloads.CoreWorkload dataintegrity=true requestdistribution=zipfian"
            + " readproportion=0 updateproportion=0 recordcount=%d operationcount=%d %s"
                .formatted(RECORDS, OPERATIONS, mix);
    for (String property : properties.split(" ")) {
      command.addAll(List.of("-p", property));
    }

    Process client = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(client.getInputStream().readAllBytes(), UTF_8);
    assertEquals(0, client.waitFor(), output);
    assertFalse(output.matches("(?is).*(warning|exception).*"), output);
    var outcomes = new TreeMap<String, Integer>();
    OUTCOME
        .matcher(output)
        .results()
        .forEach(line ->
            outcomes.put(line.group(1) + " " + line.group(2), Integer.valueOf(line.group(3))));
    return outcomes;
  }
}
