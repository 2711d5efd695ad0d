package dev.neap.streams;

import dev.neap.InvalidArgumentException;
import dev.neap.Resources;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.streams.StreamsConfig;

/** The memory budget and threads of one instance, which last while any of its stores is open. */
final class SharedResources {
  private static final long DEFAULT_BUDGET_BYTES = 256 << 20;
  private static final Map<List<Object>, SharedResources> OF_INSTANCE = new HashMap<>();

  final Resources resources;
  private final List<Object> instance;
  private int stores;

  private SharedResources(List<Object> instance, Map<String, Object> config) {
    String key = NeapStores.MEMORY_BUDGET_CONFIG;
    Object budget = config.getOrDefault(key, DEFAULT_BUDGET_BYTES);
    try {
      this.resources = new Resources((Long) ConfigDef.parseType(key, budget, ConfigDef.Type.LONG));
    } catch (InvalidArgumentException refusal) {
      throw new ConfigException(key, budget, refusal.getMessage());
    }
    this.instance = instance;
  }

  /** Each call must be matched by one {@link #release}. */
  static SharedResources acquire(Map<String, Object> config) {
    // Kafka lets only one instance at a time use an application's folder.
    List<Object> instance =
        Arrays.asList(
            config.get(StreamsConfig.STATE_DIR_CONFIG),
            config.get(StreamsConfig.APPLICATION_ID_CONFIG));
    synchronized (OF_INSTANCE) {
      var shared =
          OF_INSTANCE.computeIfAbsent(instance, _ -> new SharedResources(instance, config));
      shared.stores++;
      return shared;
    }
  }

  void release() {
    synchronized (OF_INSTANCE) {
      if (--stores == 0) {
        OF_INSTANCE.remove(instance);
        resources.close();
      }
    }
  }
}
