package dev.neap.streams;

import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.CompactionStyle;
import org.rocksdb.DataBlockIndexType;
import org.rocksdb.HyperClockCache;
import org.rocksdb.Options;

/** Settings on top of Kafka's, which are a Bloom filter, no compression and no write-ahead log. */
public final class TunedRocksDb implements RocksDBConfigSetter {
  /** The configuration key for the number of keys that the store will hold. */
  static final String KEYS = "bench.keys";

  private static final int MANY_KEYS = 1_000_000;

  private final Cache cache = new HyperClockCache(256 << 20, 0, -1, false);

  @Override
  public void setConfig(String store, Options options, Map<String, Object> config) {
    var table = (BlockBasedTableConfig) options.tableFormatConfig();
    table.setBlockCache(cache).setDataBlockIndexType(DataBlockIndexType.kDataBlockBinaryAndHash);
    options.setTableFormatConfig(table);
    options.setAllowMmapReads(true);
    options.setAllowConcurrentMemtableWrite(false);
    options.setMemtablePrefixBloomSizeRatio(0.02).setMemtableWholeKeyFiltering(true);
    options.setMaxWriteBufferNumber(4);
    if ((Integer) config.get(KEYS) >= MANY_KEYS) {
      options.setWriteBufferSize(64 << 20).setCompactionStyle(CompactionStyle.LEVEL);
    } else {
      // A larger one only fills with old versions of the same keys, which slow every search.
      options.setWriteBufferSize(4 << 20);
    }
  }

  @Override
  public void close(String store, Options options) {
    cache.close();
  }
}
