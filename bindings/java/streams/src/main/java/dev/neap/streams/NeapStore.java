package dev.neap.streams;

import dev.neap.Batch;
import dev.neap.NeapException;
import dev.neap.SpaceView;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsConfig.InternalConfig;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.processor.StateStoreContext;
import org.apache.kafka.streams.processor.internals.ChangelogRecordDeserializationHelper;
import org.apache.kafka.streams.processor.internals.RecordBatchingStateRestoreCallback;
import org.apache.kafka.streams.query.Position;
import org.apache.kafka.streams.query.PositionBound;
import org.apache.kafka.streams.query.Query;
import org.apache.kafka.streams.query.QueryConfig;
import org.apache.kafka.streams.query.QueryResult;
import org.apache.kafka.streams.state.HeadersBytesStore;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.ReadOnlyKeyValueStore;
import org.apache.kafka.streams.state.TimestampedBytesStore;
import org.apache.kafka.streams.state.internals.StoreQueryUtils;

/**
 * A store of one task. Kafka may open it again after closing it.
 *
 * <p>Its lock keeps the entries and their position in step. Plain reads do not take it.
 */
sealed class NeapStore extends Reads implements KeyValueStore<Bytes, byte[]> {
  private final String name;
  private final Format format;
  private final OpenIterators iterators;

  /** Null while the store is closed. */
  private volatile StoreDatabase database;

  private StateStoreContext context;
  private Batch batch;
  private Position position = Position.emptyPosition();
  private Position committedPosition = Position.emptyPosition();
  private boolean changelogHasPositions;
  private boolean awaitsLegacyOffsets;

  private NeapStore(String name, Format format) {
    this.name = name;
    this.format = format;
    this.iterators = new OpenIterators(name);
  }

  /** Kafka tells a store's format by the interfaces that it has. */
  static NeapStore of(String name, Format format) {
    return switch (format) {
      case PLAIN -> new NeapStore(name, format);
      case TIMESTAMPED -> new Timestamped(name);
      case HEADERS -> new WithHeaders(name);
    };
  }

  @Override
  public synchronized void init(StateStoreContext context, StateStore root) {
    this.context = context;
    awaitsLegacyOffsets = new RocksDbRemains(context, name).hasLegacyCheckpoint();
    changelogHasPositions =
        InternalConfig.getBoolean(
            context.appConfigs(), InternalConfig.IQ_CONSISTENCY_OFFSET_VECTOR_ENABLED, false);
    try {
      database = StoreDatabase.open(context, name, format);
      batch = new Batch();
      position = database.ledger().position();
    } catch (IOException | NeapException failure) {
      close();
      throw Failures.forKafka(name, failure);
    }
    committedPosition = position.copy();
    context.register(root, (RecordBatchingStateRestoreCallback) this::restore);
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public boolean persistent() {
    return true;
  }

  @Override
  public boolean isOpen() {
    return database != null;
  }

  @Override
  public synchronized void put(Bytes key, byte[] value) {
    Objects.requireNonNull(key, "key cannot be null");
    StoreDatabase open = opened();
    if (open.undo() != null) {
      putAll(List.of(KeyValue.pair(key, value)));
      return;
    }
    try {
      if (value == null) {
        open.entries().delete(key.get());
      } else {
        open.entries().put(key.get(), value);
      }
    } catch (NeapException failure) {
      throw Failures.forKafka(name, failure);
    }
    StoreQueryUtils.updatePosition(position, context);
  }

  @Override
  public synchronized void putAll(List<KeyValue<Bytes, byte[]>> entries) {
    Objects.requireNonNull(entries, "entries cannot be null");
    StoreDatabase open = opened();
    atomically(() -> {
      for (var entry : entries) {
        byte[] key = Objects.requireNonNull(entry.key, "key cannot be null").get();
        if (open.undo() != null) {
          open.undo().cover(batch, key, entry.value);
        }
        if (entry.value == null) {
          batch.delete(open.entries(), key);
        } else {
          batch.put(open.entries(), key, entry.value);
        }
      }
    });
    StoreQueryUtils.updatePosition(position, context);
  }

  @Override
  public synchronized byte[] putIfAbsent(Bytes key, byte[] value) {
    byte[] present = get(key);
    if (present == null && value != null) {
      put(key, value);
    }
    return present;
  }

  @Override
  public synchronized byte[] delete(Bytes key) {
    byte[] old = get(key);
    put(key, null);
    return old;
  }

  @Override
  @SuppressWarnings("deprecation")
  public boolean managesOffsets() {
    return true;
  }

  @Override
  public synchronized void commit(Map<TopicPartition, Long> offsets) {
    StoreDatabase open = database;
    // The offsets in that file may speak of another engine's entries, and ours are in the ledger.
    awaitsLegacyOffsets =
        awaitsLegacyOffsets && new RocksDbRemains(context, name).hasLegacyCheckpoint();
    if (open == null || awaitsLegacyOffsets) {
      return;
    }
    atomically(() -> {
      open.ledger().record(batch, offsets, position);
      if (open.undo() != null) {
        open.undo().discard(batch);
      }
    });
    if (open.undo() != null) {
      open.undo().restart();
      committedPosition = position.copy();
    }
  }

  @Override
  public Long committedOffset(TopicPartition changelog) {
    return read(_ -> opened().ledger().offset(changelog));
  }

  @Override
  public synchronized long approximateNumUncommittedBytes() {
    return isTransactional() ? database.undo().uncommittedBytes() : 0;
  }

  @Override
  public synchronized Position getPosition() {
    return position.copy();
  }

  @Override
  public synchronized <R> QueryResult<R> query(
      Query<R> query, PositionBound bound, QueryConfig config) {
    Position seen = hidesUncommitted(config.getIsolationLevel()) ? committedPosition : position;
    return StoreQueryUtils.handleBasicQueries(query, bound, config, this, seen, context);
  }

  @Override
  public ReadOnlyKeyValueStore<Bytes, byte[]> readOnly(IsolationLevel level) {
    Objects.requireNonNull(level, "isolationLevel cannot be null");
    opened();
    return hidesUncommitted(level) ? new Committed() : this;
  }

  @Override
  public synchronized void close() {
    StoreDatabase open = database;
    if (open == null) {
      return;
    }
    database = null;
    iterators.closeAll();
    batch.close();
    try {
      open.close();
    } catch (NeapException failure) {
      throw Failures.forKafka(name, failure);
    }
  }

  @Override
  final <T> T read(Function<SpaceView, T> call) {
    try {
      return call.apply(opened().entries());
    } catch (NeapException failure) {
      throw Failures.forKafka(name, failure);
    }
  }

  @Override
  final OpenIterators iterators() {
    return iterators;
  }

  /** What comes from the changelog is committed already, so it is not covered by the undo log. */
  private synchronized void restore(Collection<ConsumerRecord<byte[], byte[]>> records) {
    StoreDatabase open = opened();
    try (var loader = new Loader(open.db(), open.entries())) {
      records.forEach(record -> loader.put(record.key(), record.value()));
      loader.finish();
    } catch (NeapException failure) {
      throw Failures.forKafka(name, failure);
    }
    if (changelogHasPositions) {
      for (var record : records) {
        ChangelogRecordDeserializationHelper.applyChecksAndUpdatePosition(record, true, position);
      }
      committedPosition = position.copy();
    }
  }

  /** Commits what {@code changes} adds to the batch. */
  private void atomically(Runnable changes) {
    try {
      changes.run();
      database.db().commit(batch);
    } catch (NeapException failure) {
      throw Failures.forKafka(name, failure);
    } finally {
      batch.clear();
    }
  }

  private boolean isTransactional() {
    return database instanceof StoreDatabase open && open.isTransactional();
  }

  private boolean hidesUncommitted(IsolationLevel level) {
    return level == IsolationLevel.READ_COMMITTED && isTransactional();
  }

  private StoreDatabase opened() {
    StoreDatabase open = database;
    if (open == null) {
      throw Failures.closed(name);
    }
    return open;
  }

  private final class Committed extends Reads {
    @Override
    <T> T read(Function<SpaceView, T> call) {
      synchronized (NeapStore.this) {
        return NeapStore.this.read(_ -> call.apply(database.undo().committedEntries()));
      }
    }

    @Override
    OpenIterators iterators() {
      return iterators;
    }
  }

  private static final class Timestamped extends NeapStore implements TimestampedBytesStore {
    Timestamped(String name) {
      super(name, Format.TIMESTAMPED);
    }
  }

  private static final class WithHeaders extends NeapStore implements HeadersBytesStore {
    WithHeaders(String name) {
      super(name, Format.HEADERS);
    }
  }
}
