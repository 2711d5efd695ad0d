package dev.neap.streams;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.CloseOptions.GroupMembershipOperation;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.query.KeyQuery;
import org.apache.kafka.streams.query.StateQueryRequest;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers.RocksDBDslStoreSuppliers;
import org.apache.kafka.streams.state.QueryableStoreTypes;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whole applications against a real broker. The time limit only ends a test that is stuck. */
@Timeout(240)
class BrokerTest {
  private static final int KILLED_STATUS = 128 + 9;
  private static final Map<String, ?> ON_ROCKSDB =
      Map.of(StreamsConfig.DSL_STORE_SUPPLIERS_CLASS_CONFIG, RocksDBDslStoreSuppliers.class);

  private static Broker broker;
  @TempDir Path folder;
  private final List<Process> processes = new ArrayList<>();

  @BeforeAll
  static void startBroker(@TempDir Path folder) throws IOException {
    broker = new Broker(folder);
  }

  @AfterAll
  static void stopBroker() {
    broker.close();
  }

  @AfterEach
  void endProcesses() {
    processes.forEach(process -> process.destroyForcibly().onExit().join());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void countsStayExactWhenInstancesAreKilled(boolean transactional) throws Exception {
    String name = "killed-" + transactional;
    var settings = Map.of(StreamsConfig.TRANSACTIONAL_STATE_STORES_CONFIG, transactional);
    try (var traffic = new Traffic(broker, name)) {
      Process first = launch(name, "first", settings);
      Process second = launch(name, "second", settings);
      traffic.sendUntil(() -> {
        assertTrue(first.isAlive() && second.isAlive(), "an instance has ended; see its log");
        return isSpreadOverTwo(name);
      });
      traffic.drain();

      // The survivor takes over the tasks that it had as a standby.
      killMidTransaction(first, "first", traffic);
      traffic.drain();
      assertEquals(Traffic.PARTITIONS, storesIn(name, "second", "neap"));

      // It then has to start from its own files, which hold a count that was never committed.
      killMidTransaction(second, "second", traffic);
      long committed = traffic.counted();
      long restored = runAndQuery(name, "second", settings, traffic);
      assertEquals(transactional, restored < committed, restored + " of " + committed);
    }
  }

  @Test
  void atLeastOnceForgetsACountThatNeverLeftTheProducer() throws Exception {
    String name = "unsent";
    try (var traffic = new Traffic(broker, name)) {
      var settings = Map.of(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.AT_LEAST_ONCE);
      runAndQuery(name, "only", settings, traffic);

      var lingering = new HashMap<String, Object>(settings);
      lingering.put(StreamsConfig.producerPrefix("linger.ms"), 60_000);
      killMidTransaction(launch(name, "only", lingering), "only", traffic);
      assertEquals(0, runAndQuery(name, "only", settings, traffic), "records were restored");
    }
  }

  @Test
  void anApplicationSwitchesFromRocksDbAndBack() throws Exception {
    String name = "switched";
    try (var traffic = new Traffic(broker, name)) {
      runAndQuery(name, "only", ON_ROCKSDB, traffic);
      assertEquals(0, runAndQuery(name, "only", Map.of(), traffic), "records were restored");
      assertEquals(Traffic.PARTITIONS, storesIn(name, "only", "neap"));
      assertEquals(0, storesIn(name, "only", "rocksdb"));

      long changelogRecords = traffic.total();
      assertEquals(changelogRecords, runAndQuery(name, "only", ON_ROCKSDB, traffic));

      // The changelog has all that the earlier Neap stores held, so they are not set aside.
      assertEquals(0, runAndQuery(name, "only", Map.of(), traffic), "records were restored");
      var stores = task(name, "only", 0).resolve("neap").toFile().list();
      assertEquals(List.of(Counter.STORE), List.of(stores));
    }
  }

  @Test
  void aCheckpointFileDoesNotMakeAnEmptyStoreLookRestored() throws Exception {
    String name = "checkpointed";
    try (var traffic = new Traffic(broker, name)) {
      var settings = new HashMap<String, Object>(ON_ROCKSDB);
      settings.put(StreamsConfig.UPGRADE_FROM_CONFIG, "4.2");
      runAndQuery(name, "only", settings, traffic);
      for (int partition = 0; partition < Traffic.PARTITIONS; partition++) {
        Path task = task(name, "only", partition);
        assertTrue(Files.exists(task.resolve(".checkpoint")));
        if (partition % 2 == 0) {
          Utils.delete(task.resolve("rocksdb").toFile());
        }
      }
      runAndQuery(name, "only", Map.of(), traffic);
    }
  }

  /**
   * Runs one instance in this process for some more records, and asks it for every count. Returns
   * how many records it restored from the changelog.
   */
  private long runAndQuery(String name, String instance, Map<String, ?> settings, Traffic traffic)
      throws InterruptedException {
    var streams =
        Counter.create(broker.address, name, folder.resolve(instance), settings, (_, _) -> {});
    var restored = new RestoreCount();
    streams.setGlobalStateRestoreListener(restored);
    try {
      streams.start();
      traffic.send();
      traffic.drain();
      while (streams.state() != KafkaStreams.State.RUNNING) {
        Thread.sleep(20);
      }

      var counts = new HashMap<String, Long>();
      var type = QueryableStoreTypes.<String, Long>keyValueStore();
      try (var all =
          streams.store(StoreQueryParameters.fromNameAndType(Counter.STORE, type)).all()) {
        all.forEachRemaining(entry -> counts.put(entry.key, entry.value));
      }
      assertEquals(traffic.sent, counts);

      var query = KeyQuery.<String, Long>withKey("key 0");
      var result = streams.query(StateQueryRequest.inStore(Counter.STORE).withQuery(query));
      assertEquals(traffic.sent.get("key 0"), result.getOnlyPartitionResult().getResult());
      var offsets = result.getPosition().getPartitionPositions(name + "-in").values();
      assertEquals(traffic.total(), offsets.stream().mapToLong(offset -> offset + 1).sum());

      return restored.records.get();
    } finally {
      streams.close(CloseOptions.groupMembershipOperation(GroupMembershipOperation.LEAVE_GROUP));
    }
  }

  private Process launch(String name, String instance, Map<String, ?> settings) throws IOException {
    Path log = Path.of(System.getProperty("org.slf4j.simpleLogger.logFile"));
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "--class-path=" + System.getProperty("java.class.path"),
                Counter.class.getName(),
                broker.address,
                name,
                Files.createDirectories(folder.resolve(instance)).toString(),
                Utils.mkString(settings, "", "", "=", "\n"))
            .redirectErrorStream(true)
            .redirectOutput(log.resolveSibling(name + "-" + instance + ".log").toFile())
            .start();
    processes.add(process);
    return process;
  }

  private void killMidTransaction(Process process, String instance, Traffic traffic)
      throws Exception {
    Files.createFile(folder.resolve(instance, "stall"));
    traffic.sendUntil(() -> Files.exists(folder.resolve(instance, "stalled")));
    assertEquals(KILLED_STATUS, process.destroyForcibly().waitFor());
  }

  private static boolean isSpreadOverTwo(String name) throws Exception {
    if (broker.admin.listGroups().all().get().stream().noneMatch(it -> it.groupId().equals(name))) {
      return false;
    }
    var group = broker.admin.describeConsumerGroups(List.of(name)).all().get().get(name);
    var shares = group.members().stream().map(it -> it.assignment().topicPartitions().size());
    return shares.toList().equals(List.of(Traffic.PARTITIONS / 2, Traffic.PARTITIONS / 2));
  }

  private long storesIn(String name, String instance, String engine) {
    return IntStream.range(0, Traffic.PARTITIONS)
        .mapToObj(partition -> task(name, instance, partition).resolve(engine, Counter.STORE))
        .filter(Files::exists)
        .count();
  }

  private Path task(String name, String instance, int partition) {
    return folder.resolve(instance, name, "0_" + partition);
  }
}
