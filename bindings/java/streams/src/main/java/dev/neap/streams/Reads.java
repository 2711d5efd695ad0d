package dev.neap.streams;

import dev.neap.Range;
import dev.neap.ScanOption;
import dev.neap.Space;
import dev.neap.SpaceView;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Function;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.ReadOnlyKeyValueStore;

/** Kafka's reads in terms of Neap's, for a store and for its view of what is committed. */
abstract class Reads implements ReadOnlyKeyValueStore<Bytes, byte[]> {
  private static final byte[] LEAST_KEY = {};

  /** Lends the entries for one call, and gives its failures the types that Kafka expects. */
  abstract <T> T read(Function<SpaceView, T> call);

  /** The iterators that are to be closed with the store. */
  abstract OpenIterators iterators();

  @Override
  public byte[] get(Bytes key) {
    Objects.requireNonNull(key, "key cannot be null");
    return read(entries -> entries.get(key.get()));
  }

  @Override
  public KeyValueIterator<Bytes, byte[]> range(Bytes from, Bytes to) {
    return scan(inclusive(from, to));
  }

  @Override
  public KeyValueIterator<Bytes, byte[]> reverseRange(Bytes from, Bytes to) {
    return scan(inclusive(from, to), ScanOption.REVERSE);
  }

  @Override
  public KeyValueIterator<Bytes, byte[]> all() {
    return scan(Range.all());
  }

  @Override
  public KeyValueIterator<Bytes, byte[]> reverseAll() {
    return scan(Range.all(), ScanOption.REVERSE);
  }

  @Override
  public <S extends Serializer<P>, P> KeyValueIterator<Bytes, byte[]> prefixScan(
      P prefix, S serializer) {
    Objects.requireNonNull(prefix, "prefix cannot be null");
    Objects.requireNonNull(serializer, "prefixKeySerializer cannot be null");
    return scan(Range.prefix(serializer.serialize(null, prefix)));
  }

  @Override
  public long approximateNumEntries() {
    return read(entries -> entries.estimate(Range.all()).keys());
  }

  private KeyValueIterator<Bytes, byte[]> scan(Range range, ScanOption... options) {
    return read(entries -> iterators().open(entries.scan(range, options)));
  }

  private static Range inclusive(Bytes from, Bytes to) {
    byte[] lower = from == null ? LEAST_KEY : from.get();
    if (to == null) {
      return Range.from(lower);
    }
    // The next key is one zero longer, if a key may be that long.
    byte[] last = to.get();
    byte[] upper =
        last.length == Space.MAX_KEY_BYTES
            ? Range.prefix(last).upper()
            : Arrays.copyOf(last, last.length + 1);
    return upper.length == 0 ? Range.from(lower) : Range.between(lower, upper);
  }
}
