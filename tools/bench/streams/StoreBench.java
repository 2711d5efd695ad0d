package dev.neap.streams;

import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.state.Stores;

/**
 * Measures one Kafka Streams store. For each kind of work it prints a line: the name, the rate, and
 * the seconds of a call at p50, p99 and p99.9.
 */
public final class StoreBench {
  private static final int WARM_UP_KEYS = 20_000;
  private static final double WARM_UP_SCALE = 0.15;

  private StoreBench() {}

  /**
   * @param arguments {@code neap} or {@code rocksdb}, a folder, the number of keys, the bytes in a
   *     value, and the factor by which to shrink the work
   */
  public static void main(String[] arguments) throws InterruptedException {
    var supplier =
        switch (arguments[0]) {
          case "neap" -> NeapStores.persistentTimestampedKeyValueStore("bench");
          case "rocksdb" -> Stores.persistentTimestampedKeyValueStore("bench");
          default -> throw new IllegalArgumentException(arguments[0]);
        };
    Path folder = Path.of(arguments[1]);
    int keys = Integer.parseInt(arguments[2]);
    int valueBytes = Integer.parseInt(arguments[3]);
    double scale = Double.parseDouble(arguments[4]);
    var settings =
        Map.of(
            StreamsConfig.ROCKSDB_CONFIG_SETTER_CLASS_CONFIG,
            TunedRocksDb.class,
            TunedRocksDb.KEYS,
            keys);

    var task = new Task(folder.resolve("warm-up"), settings);
    new Workload(task, supplier, WARM_UP_KEYS, valueBytes, scale * WARM_UP_SCALE).run(_ -> {});
    task = new Task(folder.resolve("timed"), settings);
    new Workload(task, supplier, keys, valueBytes, scale).run(IO::println);
  }
}
