package dev.neap.streams;

import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.ForeachAction;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;

/**
 * An application that counts the records of each key in {@code NAME-in}, and sends every new count
 * to {@code NAME-out}.
 */
final class Counter {
  static final String STORE = "counts";

  private Counter() {}

  static KafkaStreams create(
      String broker,
      String name,
      Path folder,
      Map<String, ?> settings,
      ForeachAction<String, Long> onCount) {
    var builder = new StreamsBuilder();
    builder.stream(name + "-in", Consumed.with(Serdes.String(), Serdes.String()))
        .groupByKey()
        .count(Materialized.as(STORE))
        .toStream()
        .peek(onCount)
        .to(name + "-out", Produced.with(Serdes.String(), Serdes.Long()));

    var config = new Properties();
    config.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, broker);
    config.put(StreamsConfig.APPLICATION_ID_CONFIG, name);
    config.put(StreamsConfig.STATE_DIR_CONFIG, folder.toString());
    config.put(StreamsConfig.DSL_STORE_SUPPLIERS_CLASS_CONFIG, NeapStores.class.getName());
    config.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
    config.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 0);
    config.put(StreamsConfig.NUM_STANDBY_REPLICAS_CONFIG, 1);
    config.put(StreamsConfig.consumerPrefix("session.timeout.ms"), 2500);
    config.put(StreamsConfig.consumerPrefix("heartbeat.interval.ms"), 200);
    config.put(StreamsConfig.consumerPrefix("fetch.max.wait.ms"), 50);
    config.put(StreamsConfig.producerPrefix("transaction.timeout.ms"), 3000);
    config.put(StreamsConfig.producerPrefix("linger.ms"), 5);
    config.putAll(settings);
    return new KafkaStreams(builder.build(config), config);
  }

  /**
   * Runs an instance until its input ends. While the file {@code stall} is in its folder, it stops
   * for good at the next count, which is then in its store but not committed, and makes the file
   * {@code stalled}.
   *
   * @param arguments the broker, the name, the folder, and lines of a properties file
   */
  public static void main(String[] arguments) throws IOException {
    Path folder = Path.of(arguments[2]);
    var settings = new Properties();
    settings.load(new StringReader(arguments[3]));
    var streams =
        create(
            arguments[0],
            arguments[1],
            folder,
            Utils.propsToMap(settings),
            (_, _) -> {
              if (folder.resolve("stall").toFile().renameTo(folder.resolve("stalled").toFile())) {
                while (true) {
                  LockSupport.park();
                }
              }
            });
    streams.start();
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }
}
