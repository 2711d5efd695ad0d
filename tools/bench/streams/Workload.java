package dev.neap.streams;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;
import org.apache.kafka.streams.state.KeyValueStore;

/** The life of one task's store: restored, updated, queried, and updated in transactions. */
final class Workload {
  private static final TopicPartition CHANGELOG = new TopicPartition("changelog", 0);
  private static final byte[] KEY_TEMPLATE = "account-000000000000".getBytes(US_ASCII);

  /** Kafka's defaults: for a poll of the changelog, and for commits under exactly-once. */
  private static final int RESTORE_BATCH_RECORDS = 1000;

  private static final long COMMIT_INTERVAL_NANOS = 100_000_000;

  private static final int LEAST_CHANGELOG_RECORDS = 2_000_000;
  private static final int UPDATES = 1_000_000;
  private static final int GETS = 500_000;
  private static final int RANGES = 20_000;
  private static final int RANGE_ENTRIES = 100;

  /** A prime, so that its multiples visit every key in a scattered order. */
  private static final long STRIDE = 2_654_435_761L;

  /** A value is a timestamp, the number of its key, a count, and random bytes. */
  private static final int NUMBER_AT = 8;

  private static final int COUNT_AT = 12;

  private final SplittableRandom random = new SplittableRandom(1);
  private final Task task;
  private final KeyValueBytesStoreSupplier supplier;
  private final int keys;
  private final int valueBytes;
  private final double scale;
  private final byte[] noise;
  private KeyValueStore<Bytes, byte[]> store;
  private long offset;
  private long updates;

  Workload(Task task, KeyValueBytesStoreSupplier supplier, int keys, int valueBytes, double scale) {
    this.task = task;
    this.supplier = supplier;
    this.store = task.open(supplier);
    this.keys = keys;
    this.valueBytes = valueBytes;
    this.scale = scale;
    this.noise = new byte[(1 << 16) + valueBytes];
    random.nextBytes(noise);
  }

  void run(Consumer<String> report) throws InterruptedException {
    int records = Math.max(keys, scaled(LEAST_CHANGELOG_RECORDS));
    int batches = Math.ceilDiv(records, RESTORE_BATCH_RECORDS);
    report.accept(time("restore", batches, RESTORE_BATCH_RECORDS, this::restore));
    awaitIdleness();
    report.accept(time("aggregate", scaled(UPDATES), 1, this::aggregate));
    // RocksDB reads best once its memtables are flushed, which only closing brings about.
    reopen(false);
    awaitIdleness();
    checkAll();
    report.accept(time("get", scaled(GETS), 1, this::get));
    report.accept(time("range", scaled(RANGES), 1, this::range));
    reopen(true);
    report.accept(time("transact", scaled(UPDATES), 1, this::aggregate));
    checkAll();
    store.close();
  }

  private void reopen(boolean transactional) {
    store.close();
    task.appConfigs().put(StreamsConfig.TRANSACTIONAL_STATE_STORES_CONFIG, transactional);
    store = task.open(supplier);
  }

  private void restore() {
    var records = new ArrayList<ConsumerRecord<byte[], byte[]>>(RESTORE_BATCH_RECORDS);
    for (int i = 0; i < RESTORE_BATCH_RECORDS; i++, offset++) {
      int number = (int) (offset * STRIDE % keys);
      int start = random.nextInt(1 << 16);
      byte[] value = Arrays.copyOfRange(noise, start, start + valueBytes);
      ByteBuffer.wrap(value).putInt(NUMBER_AT, number).putInt(COUNT_AT, 0);
      records.add(new ConsumerRecord<>(CHANGELOG.topic(), 0, offset, key(number).get(), value));
    }
    task.restore(records);
  }

  /** The calls that reach a store when the DSL aggregates a record and logs the change. */
  private void aggregate() {
    task.process(++offset);
    updates++;
    int number = random.nextInt(keys);
    Bytes key = key(number);
    ByteBuffer value = checked(number, store.get(key));
    store.put(key, value.putLong(0, offset).putInt(COUNT_AT, value.getInt(COUNT_AT) + 1).array());
    check(!store.getPosition().isEmpty(), "the store has no position");
  }

  private void get() {
    int number = random.nextInt(keys);
    checked(number, store.get(key(number)));
  }

  private void range() {
    int first = random.nextInt(Math.max(1, keys - RANGE_ENTRIES));
    int number = first;
    try (var entries = store.range(key(first), key(first + RANGE_ENTRIES - 1))) {
      while (entries.hasNext()) {
        checked(number++, entries.next().value);
      }
    }
    check(number - first == Math.min(keys, RANGE_ENTRIES), "a range has the wrong length");
  }

  /** It also brings the store's files into the page cache. */
  private void checkAll() {
    int number = 0;
    long counted = 0;
    try (var entries = store.all()) {
      while (entries.hasNext()) {
        counted += checked(number++, entries.next().value).getInt(COUNT_AT);
      }
    }
    check(number == keys && counted == updates, "a key or an update is missing");
  }

  /** Each call's time runs from the end of the one before, so commits are in the tail. */
  private String time(String name, int calls, int unitsPerCall, Runnable call) {
    long[] nanos = new long[calls];
    long committed = offset;
    long start = System.nanoTime();
    long last = start;
    long commitDue = start + COMMIT_INTERVAL_NANOS;
    for (int i = 0; i < calls; i++) {
      call.run();
      if (offset != committed && (last >= commitDue || i == calls - 1)) {
        committed = offset;
        store.commit(Map.of(CHANGELOG, offset));
        commitDue = last + COMMIT_INTERVAL_NANOS;
      }
      long now = System.nanoTime();
      nanos[i] = now - last;
      last = now;
    }
    Arrays.sort(nanos);
    var line = new StringBuilder(name + " " + 1e9 * calls * unitsPerCall / (last - start));
    for (double share : new double[] {0.5, 0.99, 0.999}) {
      line.append(' ').append(nanos[(int) Math.ceil(share * calls) - 1] / 1e9);
    }
    return line.toString();
  }

  /** Waits for background work, of which Kafka's interface tells nothing. */
  private void awaitIdleness() throws InterruptedException {
    var interval = Duration.ofMillis(Math.max(100, scaled(1000)));
    Duration before;
    do {
      before = cpuTime();
      Thread.sleep(interval);
    } while (cpuTime().minus(before).compareTo(interval.dividedBy(20)) > 0);
  }

  private static Duration cpuTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }

  private int scaled(int count) {
    return Math.max(1, (int) (count * scale));
  }

  private ByteBuffer checked(int number, byte[] value) {
    var fields = ByteBuffer.wrap(value);
    check(value.length == valueBytes && fields.getInt(NUMBER_AT) == number, "a value is wrong");
    return fields;
  }

  private static Bytes key(int number) {
    byte[] key = KEY_TEMPLATE.clone();
    for (int at = key.length - 1; number > 0; at--, number /= 10) {
      key[at] += (byte) (number % 10);
    }
    return Bytes.wrap(key);
  }

  private static void check(boolean condition, String complaint) {
    if (!condition) {
      throw new IllegalStateException(complaint);
    }
  }
}
