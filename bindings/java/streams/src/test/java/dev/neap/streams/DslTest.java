package dev.neap.streams;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Properties;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers.RocksDBDslStoreSuppliers;
import org.apache.kafka.streams.state.DslStoreSuppliers;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The DSL's operators give the same records on either engine. */
class DslTest {
  private static final List<String> INPUTS = List.of("left", "right", "table", "global");
  private static final List<String> OUTPUTS = List.of("joined", "foreign", "looked-up", "sessions");

  @TempDir Path folder;

  private record Outcome(List<List<?>> outputs, long rocksDbStores, long neapStores) {}

  @ParameterizedTest
  @ValueSource(strings = {"default", "headers"})
  void oneSettingSwitchesEveryKeyValueStore(String format) throws IOException {
    Outcome expected = run(RocksDBDslStoreSuppliers.class, format);
    Outcome actual = run(NeapStores.class, format);

    assertTrue(expected.outputs.stream().noneMatch(List::isEmpty));
    assertEquals(expected.outputs, actual.outputs);
    assertEquals(5, expected.rocksDbStores);
    assertEquals(List.of(0L, 5L), List.of(actual.rocksDbStores, actual.neapStores));
  }

  private Outcome run(Class<? extends DslStoreSuppliers> suppliers, String format)
      throws IOException {
    Path state = folder.resolve(suppliers.getSimpleName());
    var config = new Properties();
    config.put(StreamsConfig.APPLICATION_ID_CONFIG, "dsl");
    config.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, "unused.invalid:1");
    config.put(StreamsConfig.STATE_DIR_CONFIG, state.toString());
    config.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    config.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    config.put(
        StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_OUTER_JOIN_SPURIOUS_RESULTS_FIX, 0L);
    config.put(StreamsConfig.DSL_STORE_FORMAT_CONFIG, format);
    config.put(StreamsConfig.DSL_STORE_SUPPLIERS_CLASS_CONFIG, suppliers);

    try (var driver = new TopologyTestDriver(operators().build(config), config, Instant.EPOCH)) {
      var text = new StringSerializer();
      var inputs =
          INPUTS.stream().map(topic -> driver.createInputTopic(topic, text, text)).toList();
      var random = new Random(1);
      for (long time = 0; time < 300; time++) {
        String value = random.nextInt(8) == 0 ? null : "k" + random.nextInt(10);
        inputs.get(random.nextInt(inputs.size())).pipeInput("k" + random.nextInt(10), value, time);
      }
      var parser = new StringDeserializer();
      var outputs = OUTPUTS.stream().map(topic -> driver.createOutputTopic(topic, parser, parser));
      return new Outcome(
          outputs.<List<?>>map(topic -> topic.readRecordsToList()).toList(),
          storesIn(state, "rocksdb"),
          storesIn(state, "neap"));
    }
  }

  private static StreamsBuilder operators() {
    var builder = new StreamsBuilder();
    KStream<String, String> left = builder.stream("left");
    KStream<String, String> right = builder.stream("right");
    KTable<String, String> table = builder.table("table", Materialized.as("table"));

    left.outerJoin(
            right, DslTest::pair, JoinWindows.ofTimeDifferenceWithNoGrace(Duration.ofMillis(20)))
        .to("joined");
    right
        .groupByKey()
        .reduce((_, latest) -> latest)
        .join(table, value -> value, DslTest::pair)
        .toStream()
        .to("foreign");
    left.join(builder.<String, String>globalTable("global"), (_, value) -> value, DslTest::pair)
        .to("looked-up");
    left.groupByKey()
        .windowedBy(SessionWindows.ofInactivityGapWithNoGrace(Duration.ofMillis(30)))
        .reduce(DslTest::pair)
        .toStream((window, _) -> window.toString())
        .to("sessions");
    return builder;
  }

  private static String pair(String left, String right) {
    return left + "+" + right;
  }

  private static long storesIn(Path state, String engine) throws IOException {
    try (Stream<Path> paths = Files.walk(state, 4)) {
      return paths.filter(path -> path.getParent().endsWith(engine)).count();
    }
  }
}
