package dev.neap.streams;

import java.util.Objects;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers;
import org.apache.kafka.streams.state.DslKeyValueParams;
import org.apache.kafka.streams.state.DslSessionParams;
import org.apache.kafka.streams.state.DslStoreSuppliers;
import org.apache.kafka.streams.state.DslWindowParams;
import org.apache.kafka.streams.state.HeadersBytesStoreSupplier;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.SessionBytesStoreSupplier;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.streams.state.WindowBytesStoreSupplier;

/**
 * Kafka Streams key-value stores on Neap.
 *
 * <p>For one store, call a static method in place of its namesake in {@link Stores}. For all that
 * the DSL makes, name this class in the application's configuration:
 *
 * <pre>{@code
 * props.put(StreamsConfig.DSL_STORE_SUPPLIERS_CLASS_CONFIG, NeapStores.class);
 * }</pre>
 *
 * <p>Window and session stores stay on RocksDB.
 */
public final class NeapStores implements DslStoreSuppliers {
  /**
   * The configuration key for the memory, in bytes and outside the Java heap, that the Neap stores
   * of one instance share. The default is 256 MiB.
   */
  public static final String MEMORY_BUDGET_CONFIG = "neap.memory.budget.bytes";

  /** Makes the suppliers for the DSL. */
  public NeapStores() {}

  /** As {@link Stores#persistentKeyValueStore}. */
  public static KeyValueBytesStoreSupplier persistentKeyValueStore(String name) {
    return new Supplier(name, Format.PLAIN);
  }

  /** As {@link Stores#persistentTimestampedKeyValueStore}. */
  public static KeyValueBytesStoreSupplier persistentTimestampedKeyValueStore(String name) {
    return new Supplier(name, Format.TIMESTAMPED);
  }

  /** As {@link Stores#persistentTimestampedKeyValueStoreWithHeaders}. */
  public static KeyValueBytesStoreSupplier persistentTimestampedKeyValueStoreWithHeaders(
      String name) {
    return new HeadersSupplier(name);
  }

  @Override
  public KeyValueBytesStoreSupplier keyValueStore(DslKeyValueParams params) {
    return switch (params.dslStoreFormat()) {
      case PLAIN -> persistentKeyValueStore(params.name());
      case TIMESTAMPED -> persistentTimestampedKeyValueStore(params.name());
      case HEADERS -> persistentTimestampedKeyValueStoreWithHeaders(params.name());
    };
  }

  @Override
  public WindowBytesStoreSupplier windowStore(DslWindowParams params) {
    return BuiltInDslStoreSuppliers.ROCKS_DB.windowStore(params);
  }

  @Override
  public SessionBytesStoreSupplier sessionStore(DslSessionParams params) {
    return BuiltInDslStoreSuppliers.ROCKS_DB.sessionStore(params);
  }

  private static class Supplier implements KeyValueBytesStoreSupplier {
    private final String name;
    private final Format format;

    Supplier(String name, Format format) {
      this.name = Objects.requireNonNull(name, "name cannot be null");
      this.format = format;
    }

    @Override
    public String name() {
      return name;
    }

    @Override
    public KeyValueStore<Bytes, byte[]> get() {
      return NeapStore.of(name, format);
    }

    @Override
    public String metricsScope() {
      return "neap";
    }
  }

  private static final class HeadersSupplier extends Supplier implements HeadersBytesStoreSupplier {
    HeadersSupplier(String name) {
      super(name, Format.HEADERS);
    }
  }
}
