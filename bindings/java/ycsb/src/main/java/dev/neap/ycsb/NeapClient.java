package dev.neap.ycsb;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.neap.Database;
import dev.neap.Durability;
import dev.neap.Entry;
import dev.neap.Options;
import dev.neap.Range;
import dev.neap.Scan;
import dev.neap.Space;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.Vector;
import site.ycsb.ByteIterator;
import site.ycsb.DB;
import site.ycsb.Status;
import site.ycsb.StringByteIterator;

/**
 * Lets YCSB drive the database in the directory {@code neap.path}. A table is a space. YCSB makes a
 * client for each thread, and they share the database.
 */
public final class NeapClient extends DB {
  private static Database db;
  private static int clients;

  private final Map<String, Space> tables = new HashMap<>();

  @Override
  public void init() {
    synchronized (NeapClient.class) {
      if (clients++ == 0) {
        Path path = Path.of(getProperties().getProperty("neap.path"));
        db = Database.open(path, Options.defaults().withDurability(Durability.BUFFERED));
      }
    }
  }

  @Override
  public void cleanup() {
    synchronized (NeapClient.class) {
      if (--clients == 0) {
        db.close();
      }
    }
  }

  @Override
  public Status read(
      String table, String key, Set<String> fields, Map<String, ByteIterator> result) {
    byte[] row = space(table).get(key.getBytes(UTF_8));
    if (row == null) {
      return Status.NOT_FOUND;
    }
    result.putAll(select(Rows.decode(row), fields));
    return Status.OK;
  }

  @Override
  public Status scan(
      String table,
      String start,
      int count,
      Set<String> fields,
      Vector<HashMap<String, ByteIterator>> result) {
    try (Scan scan = space(table).scan(Range.from(start.getBytes(UTF_8)))) {
      String previous = null;
      for (Entry entry : scan.stream().limit(count).toList()) {
        String key = new String(entry.key(), UTF_8);
        Map<String, String> row = Rows.decode(entry.value());
        // YCSB checks only what `read` returns. It starts each scan at a key that it has inserted.
        boolean inOrder = previous == null ? key.equals(start) : key.compareTo(previous) > 0;
        if (!inOrder || !isGenuine(key, row)) {
          return Status.UNEXPECTED_STATE;
        }
        result.add(select(row, fields));
        previous = key;
      }
    }
    return result.isEmpty() ? Status.NOT_FOUND : Status.OK;
  }

  @Override
  public Status update(String table, String key, Map<String, ByteIterator> values) {
    Space space = space(table);
    byte[] id = key.getBytes(UTF_8);
    Map<String, String> changed = StringByteIterator.getStringMap(values);
    return db.transact(transaction -> {
      byte[] old = transaction.get(space, id);
      if (old == null) {
        return Status.NOT_FOUND;
      }
      Map<String, String> row = Rows.decode(old);
      row.putAll(changed);
      transaction.put(space, id, Rows.encode(row));
      return Status.OK;
    });
  }

  @Override
  public Status insert(String table, String key, Map<String, ByteIterator> values) {
    space(table).put(key.getBytes(UTF_8), Rows.encode(StringByteIterator.getStringMap(values)));
    return Status.OK;
  }

  @Override
  public Status delete(String table, String key) {
    space(table).delete(key.getBytes(UTF_8));
    return Status.OK;
  }

  private Space space(String table) {
    return tables.computeIfAbsent(table, db::space);
  }

  /** With data checking on, each value starts with its key and its field. */
  private boolean isGenuine(String key, Map<String, String> row) {
    return !Boolean.parseBoolean(getProperties().getProperty("dataintegrity"))
        || row.entrySet().stream()
            .allMatch(field -> field.getValue().startsWith(key + ":" + field.getKey()));
  }

  private static HashMap<String, ByteIterator> select(Map<String, String> row, Set<String> fields) {
    if (fields != null) {
      row.keySet().retainAll(fields);
    }
    return new HashMap<>(StringByteIterator.getByteIteratorMap(row));
  }
}
