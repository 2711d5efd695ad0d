package dev.neap.streams;

import java.util.Locale;
import org.apache.kafka.streams.state.HeadersBytesStore;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.streams.state.TimestampedBytesStore;

/** How Kafka lays out a store's values. Each format can be upgraded to the next. */
enum Format {
  PLAIN,
  TIMESTAMPED,
  HEADERS;

  /** The space that holds a store's entries is named for their format. */
  String spaceName() {
    return name().toLowerCase(Locale.ROOT);
  }

  Format next() {
    return values()[ordinal() + 1];
  }

  byte[] toNext(byte[] value) {
    return switch (this) {
      case PLAIN -> TimestampedBytesStore.convertToTimestampedFormat(value);
      case TIMESTAMPED -> HeadersBytesStore.convertToHeaderFormat(value);
      case HEADERS -> throw new IllegalStateException("no format follows " + this);
    };
  }

  KeyValueBytesStoreSupplier onRocksDb(String name) {
    return switch (this) {
      case PLAIN -> Stores.persistentKeyValueStore(name);
      case TIMESTAMPED -> Stores.persistentTimestampedKeyValueStore(name);
      case HEADERS -> Stores.persistentTimestampedKeyValueStoreWithHeaders(name);
    };
  }
}
