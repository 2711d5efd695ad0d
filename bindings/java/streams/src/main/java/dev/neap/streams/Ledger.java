package dev.neap.streams;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.neap.Batch;
import dev.neap.Database;
import dev.neap.Range;
import dev.neap.Space;
import java.nio.ByteBuffer;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.streams.query.Position;
import org.apache.kafka.streams.state.internals.PositionSerde;

/**
 * What a store knows of its own entries: how far into the changelog and the input they reach, and
 * whether some may be uncommitted.
 *
 * <p>It lies in the same database as they do, and Neap keeps a prefix of its commits. So what is
 * written here is never on disk ahead of the entries that it speaks of, and needs no sync.
 */
final class Ledger {
  private static final String OFFSET_PREFIX = "offset/";
  private static final Range OFFSETS = Range.prefix(OFFSET_PREFIX.getBytes(UTF_8));
  private static final byte[] POSITION = "position".getBytes(UTF_8);
  private static final byte[] IN_USE = "in-use".getBytes(UTF_8);

  private final Space space;

  Ledger(Database db) {
    space = db.space("ledger");
  }

  Long offset(TopicPartition changelog) {
    byte[] stored = space.get(keyOf(changelog));
    return stored == null ? null : ByteBuffer.wrap(stored).getLong();
  }

  /** A store that has a changelog is given an offset before it processes its first record. */
  boolean hasOffsets() {
    try (var offsets = space.scan(OFFSETS)) {
      return offsets.iterator().hasNext();
    }
  }

  Position position() {
    byte[] stored = space.get(POSITION);
    return stored == null
        ? Position.emptyPosition()
        : PositionSerde.deserialize(ByteBuffer.wrap(stored));
  }

  /** As Kafka asks, a null offset forgets its partition, and no offsets forget all. */
  void record(Batch batch, Map<TopicPartition, Long> offsets, Position position) {
    // A range delete at every commit of a store that has no changelog would be wasted work.
    if (offsets.isEmpty()) {
      try (var stale = space.scan(OFFSETS)) {
        stale.forEach(entry -> batch.delete(space, entry.key()));
      }
    }
    offsets.forEach((changelog, offset) -> {
      if (offset == null) {
        batch.delete(space, keyOf(changelog));
      } else {
        batch.put(space, keyOf(changelog), ByteBuffer.allocate(Long.BYTES).putLong(offset).array());
      }
    });
    batch.put(space, POSITION, PositionSerde.serialize(position).array());
  }

  /** Says whether the store was left open by a process that wrote with no undo log. */
  boolean isInUse() {
    return space.contains(IN_USE);
  }

  void setInUse(boolean inUse) {
    if (inUse) {
      space.put(IN_USE, new byte[0]);
    } else {
      space.delete(IN_USE);
    }
  }

  void clear(Batch batch) {
    batch.deleteRange(space, Range.all());
  }

  private static byte[] keyOf(TopicPartition changelog) {
    return (OFFSET_PREFIX + changelog.topic() + "/" + changelog.partition()).getBytes(UTF_8);
  }
}
