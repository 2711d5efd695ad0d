import java.nio.file.Path;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.CompressionType;
import org.rocksdb.FlushOptions;
import org.rocksdb.HyperClockCache;
import org.rocksdb.Options;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/**
 * RocksDB through rocksdbjni, with the settings of src/engines/rocksdb. Every buffer is direct, so
 * its glue neither allocates for a key or a value nor copies one on the way in.
 */
final class RocksdbStore implements Store {
  private static final int SCAN_VALUES = 100;

  static {
    RocksDB.loadLibrary();
  }

  private final ReadOptions read = new ReadOptions();
  private final WriteOptions write = new WriteOptions();
  private final RocksDB db;

  RocksdbStore(Path path, boolean readOnly) throws RocksDBException {
    try (var cache = new HyperClockCache(256 << 20, 0, -1, false);
        var filter = new BloomFilter(10);
        var options = new Options()) {
      options
          .setCreateIfMissing(true)
          .setTableFormatConfig(
              new BlockBasedTableConfig().setBlockCache(cache).setFilterPolicy(filter))
          .setCompressionType(CompressionType.NO_COMPRESSION)
          .setWriteBufferSize(128 << 20)
          .setMaxWriteBufferNumber(4)
          .setIncreaseParallelism(Math.max(4, Runtime.getRuntime().availableProcessors()));
      String folder = path.toString();
      db = readOnly ? RocksDB.openReadOnly(options, folder) : RocksDB.open(options, folder);
    }
  }

  @Override
  public void put(Part part) throws RocksDBException {
    while (part.hasKeys()) {
      db.put(write, part.takeKey(), part.value());
    }
  }

  @Override
  public void batch(Part part) throws RocksDBException {
    try (var puts = new WriteBatch()) {
      for (; part.hasKeys(); puts.clear()) {
        for (int i = 0; i < BATCH_PUTS; i++) {
          puts.put(part.takeKey(), part.value());
        }
        db.write(write, puts);
      }
    }
  }

  @Override
  public void get(Part part) throws RocksDBException {
    while (part.hasKeys()) {
      part.noteBuffer(db.get(read, part.takeKey(), part.emptyBuffer()));
    }
  }

  /** Counts the values, since an upper bound would cost new options for each scan. */
  @Override
  public void scan(Part part) throws RocksDBException {
    for (; part.hasKeys(); part.takeKey()) {
      try (RocksIterator entries = db.newIterator(read)) {
        entries.seek(part.takeKey());
        for (int seen = 1; entries.isValid(); seen++, entries.next()) {
          part.noteBuffer(entries.value(part.emptyBuffer()));
          if (seen == SCAN_VALUES) {
            break;
          }
        }
        entries.status();
      }
    }
  }

  @Override
  public void sync() throws RocksDBException {
    db.flushWal(true);
  }

  @Override
  public void settle() throws RocksDBException, InterruptedException {
    try (var flush = new FlushOptions()) {
      db.flush(flush);
    }
    while (db.getLongProperty("rocksdb.num-running-flushes") > 0
        || db.getLongProperty("rocksdb.compaction-pending") > 0
        || db.getLongProperty("rocksdb.num-running-compactions") > 0) {
      Thread.sleep(20);
    }
  }

  @Override
  public void close() throws RocksDBException {
    try (read;
        write) {
      db.closeE();
    }
  }
}
