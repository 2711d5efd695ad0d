package dev.neap.streams;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.DslStoreFormat;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.state.DslKeyValueParams;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.ReadOnlyKeyValueStore;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** Stores in a temporary folder, with no broker. */
abstract class Fixture {
  static final String NAME = "store";
  static final TopicPartition CHANGELOG = new TopicPartition("changelog", 0);
  static final KeyValueBytesStoreSupplier NEAP = NeapStores.persistentKeyValueStore(NAME);
  static final Map<String, ?> EXACTLY_ONCE =
      Map.of(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
  static final Map<String, ?> TRANSACTIONAL =
      Map.of(
          StreamsConfig.PROCESSING_GUARANTEE_CONFIG,
          StreamsConfig.EXACTLY_ONCE_V2,
          StreamsConfig.TRANSACTIONAL_STATE_STORES_CONFIG,
          true);

  @TempDir Path temporary;
  private final List<KeyValueStore<?, ?>> opened = new ArrayList<>();

  @AfterEach
  void closeStores() {
    opened.forEach(KeyValueStore::close);
  }

  KeyValueStore<Bytes, byte[]> open(KeyValueBytesStoreSupplier supplier) {
    return open(supplier, "task", Map.of());
  }

  KeyValueStore<Bytes, byte[]> open(
      KeyValueBytesStoreSupplier supplier, String task, Map<String, ?> settings) {
    var store = new Task(temporary.resolve(task), settings).open(supplier);
    opened.add(store);
    return store;
  }

  /** Copies the folder of a task that is at rest, as a kill would leave it. */
  void copy(String task, String to) throws IOException {
    Path source = temporary.resolve(task);
    try (var paths = Files.walk(source)) {
      for (Path path : paths.toList()) {
        Files.copy(path, temporary.resolve(to).resolve(source.relativize(path)));
      }
    }
  }

  static KeyValueBytesStoreSupplier onNeap(Format format, String name) {
    var params = new DslKeyValueParams(name, DslStoreFormat.of(format.name()));
    return new NeapStores().keyValueStore(params);
  }

  static Bytes key(String text) {
    return Bytes.wrap(bytes(text));
  }

  static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  static Map<String, String> contents(ReadOnlyKeyValueStore<Bytes, byte[]> store) {
    var contents = new TreeMap<String, String>();
    try (var all = store.all()) {
      all.forEachRemaining(entry ->
          contents.put(new String(entry.key.get(), UTF_8), new String(entry.value, UTF_8)));
    }
    return contents;
  }
}
