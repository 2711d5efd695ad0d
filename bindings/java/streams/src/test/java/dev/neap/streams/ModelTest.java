package dev.neap.streams;

import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.apache.kafka.common.IsolationLevel.READ_UNCOMMITTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.processor.internals.ChangelogRecordDeserializationHelper;
import org.apache.kafka.streams.query.KeyQuery;
import org.apache.kafka.streams.query.Position;
import org.apache.kafka.streams.query.PositionBound;
import org.apache.kafka.streams.query.Query;
import org.apache.kafka.streams.query.QueryConfig;
import org.apache.kafka.streams.query.RangeQuery;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.ReadOnlyKeyValueStore;
import org.apache.kafka.streams.state.internals.PositionSerde;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One stream of calls must get the same answers from Kafka's RocksDB store and from ours. */
class ModelTest {
  private static final long SEED = Long.getLong("neap.seed", 1);
  private static final int STEPS = Integer.getInteger("neap.steps", 6000);
  private static final byte[] ALPHABET = {0, 1, 0x7f, (byte) 0x80, (byte) 0xff};

  @ParameterizedTest
  @CsvSource({"PLAIN, false", "TIMESTAMPED, true", "HEADERS, false", "PLAIN, true"})
  void answersAsRocksDbDoes(Format format, boolean transactional, @TempDir Path folder) {
    long seed = SEED * 8 + format.ordinal() * 2 + (transactional ? 1 : 0);
    KeyValueBytesStoreSupplier ours = Fixture.onNeap(format, "store");
    try (var expected = new Player(format.onRocksDb("store"), folder, seed, transactional);
        var actual = new Player(ours, folder, seed, transactional)) {
      int refusals = 0;
      for (int step = 0; step < STEPS; step++) {
        String answer = expected.step(step);
        assertEquals(answer, actual.step(step), "neap.seed " + SEED + ", step " + step);
        refusals += answer.contains("Exception") ? 1 : 0;
      }
      assertTrue(refusals > 0 && refusals < STEPS / 5, refusals + " calls were refused");
    }
  }

  /** Makes the calls that a seed gives, and describes what comes of each. */
  private static final class Player implements AutoCloseable {
    private final KeyValueBytesStoreSupplier supplier;
    private final Task task;
    private final Random random;
    private final boolean transactional;
    private final List<KeyValueIterator<Bytes, byte[]>> iterators = new ArrayList<>();
    private KeyValueStore<Bytes, byte[]> store;
    private long offset;

    Player(KeyValueBytesStoreSupplier supplier, Path folder, long seed, boolean transactional) {
      this.supplier = supplier;
      this.random = new Random(seed);
      this.transactional = transactional;
      this.task =
          new Task(
              folder.resolve(supplier.metricsScope()),
              Map.of(
                  StreamsConfig.TRANSACTIONAL_STATE_STORES_CONFIG,
                  transactional,
                  StreamsConfig.InternalConfig.IQ_CONSISTENCY_OFFSET_VECTOR_ENABLED,
                  true));
      this.store = task.open(supplier);
    }

    String step(long number) {
      offset = number;
      task.process(offset);
      int kind = random.nextInt(200);
      String outcome;
      try {
        outcome = describe(call(kind));
      } catch (RuntimeException refusal) {
        outcome = refusal.getClass().getName();
      }
      return "call " + kind + " gave " + outcome + " at " + store.getPosition();
    }

    private Object call(int kind) {
      if (kind == 0) {
        return reopen();
      }
      return switch (kind % 20) {
        case 0, 1, 2, 3 -> run(() -> store.put(keyOrNull(), value()));
        case 4 -> store.putIfAbsent(keyOrNull(), value());
        case 5 -> store.delete(keyOrNull());
        case 6 -> run(() -> store.putAll(entries()));
        case 7, 8 -> view().get(keyOrNull());
        case 9, 10 -> scan();
        case 11 -> keep(scan());
        case 12, 13, 14 -> iterators.isEmpty() ? null : useIterator();
        case 15, 16 -> query();
        case 17 -> run(this::commit);
        case 18 -> store.committedOffset(partition());
        default -> run(this::restore);
      };
    }

    private KeyValueIterator<Bytes, byte[]> scan() {
      return switch (random.nextInt(7)) {
        case 0 -> view().all();
        case 1 -> view().reverseAll();
        case 2, 3 -> view().range(bound(), bound());
        case 4, 5 -> view().reverseRange(bound(), bound());
        default -> view().prefixScan(prefix(), new ByteArraySerializer());
      };
    }

    /** Kafka's store has one shared iterator for every range that is backwards. It never closes. */
    private Object keep(KeyValueIterator<Bytes, byte[]> iterator) {
      if (iterator.hasNext()) {
        iterators.add(iterator);
      } else {
        iterator.close();
      }
      if (iterators.size() > 4) {
        iterators.removeFirst().close();
      }
      return iterators.size();
    }

    private Object useIterator() {
      var iterator = iterators.get(random.nextInt(iterators.size()));
      return switch (random.nextInt(12)) {
        case 0 ->
            run(() -> {
              iterators.remove(iterator);
              iterator.close();
            });
        case 1, 2 -> iterator.hasNext();
        case 3, 4 -> iterator.peekNextKey();
        default -> iterator.next();
      };
    }

    private Object query() {
      RangeQuery<Bytes, byte[]> range = RangeQuery.withRange(bound(), bound());
      Query<?> query =
          switch (random.nextInt(4)) {
            case 0 -> range;
            case 1 -> range.withDescendingKeys();
            case 2 -> KeyQuery.withKey(key());
            default -> new Query<Void>() {};
          };
      var bound = random.nextBoolean() ? PositionBound.unbounded() : PositionBound.at(lately());
      var result = store.query(query, bound, new QueryConfig(false, level()));
      Object answer = result.isSuccess() ? result.getResult() : result.getFailureReason();
      return describe(answer) + " as of " + result.getPosition();
    }

    private void commit() {
      var offsets = new HashMap<TopicPartition, Long>();
      for (int count = random.nextInt(4); count > 0; count--) {
        offsets.put(partition(), random.nextInt(5) == 0 ? null : offset);
      }
      store.commit(offsets);
    }

    /** Kafka restores only a store that has nothing uncommitted. */
    private void restore() {
      store.commit(Map.of(partition(), offset));
      var records = new ArrayList<ConsumerRecord<byte[], byte[]>>();
      for (int count = random.nextInt(6); count > 0; count--) {
        var record = new ConsumerRecord<>("changelog", 0, offset, key().get(), value());
        record
            .headers()
            .add(ChangelogRecordDeserializationHelper.CHANGELOG_VERSION_HEADER_RECORD_CONSISTENCY)
            .add(
                ChangelogRecordDeserializationHelper.CHANGELOG_POSITION_HEADER_KEY,
                PositionSerde.serialize(lately()).array());
        records.add(record);
      }
      task.restore(records);
    }

    /** Kafka's plain store keeps what a failed task has not committed, and ours does not. */
    private Object reopen() {
      if (!transactional) {
        commit();
      }
      store.close();
      iterators.clear();
      store = task.open(supplier);
      return store.all();
    }

    private ReadOnlyKeyValueStore<Bytes, byte[]> view() {
      return random.nextBoolean() ? store : store.readOnly(level());
    }

    private IsolationLevel level() {
      return random.nextBoolean() ? READ_COMMITTED : READ_UNCOMMITTED;
    }

    private Position lately() {
      return Position.emptyPosition().withComponent(Task.INPUT, 0, offset - random.nextInt(12));
    }

    private TopicPartition partition() {
      return new TopicPartition("changelog", random.nextInt(3));
    }

    private List<KeyValue<Bytes, byte[]>> entries() {
      var entries = new ArrayList<KeyValue<Bytes, byte[]>>();
      for (int count = random.nextInt(8); count > 0; count--) {
        entries.add(KeyValue.pair(keyOrNull(), value()));
      }
      return entries;
    }

    /** For a prefix that ends in 0xff, Kafka's store also gives a key that lacks it. */
    private byte[] prefix() {
      byte[] prefix = key().get();
      return prefix.length > 1 && prefix[prefix.length - 1] == (byte) 0xff ? prefix() : prefix;
    }

    /** When it is transactional, Kafka's store runs past the end of a range that has no start. */
    private Bytes bound() {
      return !transactional && random.nextInt(4) == 0 ? null : key();
    }

    private Bytes keyOrNull() {
      return random.nextInt(50) == 0 ? null : key();
    }

    private Bytes key() {
      byte[] key = new byte[random.nextInt(4)];
      for (int i = 0; i < key.length; i++) {
        key[i] = ALPHABET[random.nextInt(ALPHABET.length)];
      }
      return Bytes.wrap(key);
    }

    private byte[] value() {
      if (random.nextInt(4) == 0) {
        return null;
      }
      byte[] value = new byte[random.nextInt(30) == 0 ? 300 : random.nextInt(4)];
      random.nextBytes(value);
      return value;
    }

    private static Object run(Runnable call) {
      call.run();
      return null;
    }

    private static String describe(Object answer) {
      return switch (answer) {
        case null -> "null";
        case byte[] bytes -> "<" + HexFormat.of().formatHex(bytes) + ">";
        case KeyValue<?, ?> entry -> entry.key + "=" + describe(entry.value);
        case KeyValueIterator<?, ?> iterator -> {
          try (iterator) {
            var rest = new ArrayList<String>();
            iterator.forEachRemaining(entry -> rest.add(describe(entry)));
            yield rest.toString();
          }
        }
        default -> answer.toString();
      };
    }

    @Override
    public void close() {
      store.close();
    }
  }
}
