package dev.neap.streams;

import java.io.File;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.StreamsMetrics;
import org.apache.kafka.streams.processor.CommitCallback;
import org.apache.kafka.streams.processor.StateRestoreCallback;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.processor.StateStoreContext;
import org.apache.kafka.streams.processor.TaskId;
import org.apache.kafka.streams.processor.api.RecordMetadata;
import org.apache.kafka.streams.processor.internals.RecordBatchingStateRestoreCallback;
import org.apache.kafka.streams.processor.internals.metrics.StreamsMetricsImpl;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;
import org.apache.kafka.streams.state.KeyValueStore;

/** Stands in for the task that owns a store, in the tests and in the benchmark. */
final class Task implements StateStoreContext {
  static final String INPUT = "input";

  private final Path folder;
  private final Map<String, Object> config;
  private final StreamsMetrics metrics = new StreamsMetricsImpl(new Metrics(), "task", Time.SYSTEM);
  private Optional<RecordMetadata> record = Optional.empty();
  private RecordBatchingStateRestoreCallback restorer;

  private record Input(String topic, int partition, long offset) implements RecordMetadata {}

  Task(Path folder, Map<String, ?> settings) {
    var given = new HashMap<String, Object>(settings);
    given.putIfAbsent(StreamsConfig.APPLICATION_ID_CONFIG, "application");
    given.putIfAbsent(StreamsConfig.STATE_DIR_CONFIG, folder.toString());
    // Nothing connects to it.
    given.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, "unused.invalid:1");
    given.putAll(new StreamsConfig(given).values());
    this.folder = folder;
    this.config = given;
  }

  KeyValueStore<Bytes, byte[]> open(KeyValueBytesStoreSupplier supplier) {
    KeyValueStore<Bytes, byte[]> store = supplier.get();
    store.init(this, store);
    return store;
  }

  /** Makes the input record at this offset the one that is being processed. */
  void process(long offset) {
    record = Optional.of(new Input(INPUT, 0, offset));
  }

  /** Hands changelog records to the store that was opened last. */
  void restore(Collection<ConsumerRecord<byte[], byte[]>> records) {
    restorer.restoreBatch(records);
  }

  @Override
  public void register(StateStore store, StateRestoreCallback callback) {
    restorer = (RecordBatchingStateRestoreCallback) callback;
  }

  @Override
  public void register(StateStore store, StateRestoreCallback callback, CommitCallback onCommit) {
    register(store, callback);
  }

  @Override
  public String applicationId() {
    return (String) config.get(StreamsConfig.APPLICATION_ID_CONFIG);
  }

  @Override
  public TaskId taskId() {
    return new TaskId(0, 0);
  }

  @Override
  public Optional<RecordMetadata> recordMetadata() {
    return record;
  }

  @Override
  public Serde<?> keySerde() {
    return Serdes.Bytes();
  }

  @Override
  public Serde<?> valueSerde() {
    return Serdes.ByteArray();
  }

  @Override
  public File stateDir() {
    return folder.toFile();
  }

  @Override
  public StreamsMetrics metrics() {
    return metrics;
  }

  @Override
  public Map<String, Object> appConfigs() {
    return config;
  }

  @Override
  public Map<String, Object> appConfigsWithPrefix(String prefix) {
    throw new UnsupportedOperationException();
  }
}
