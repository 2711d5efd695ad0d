package dev.neap.streams;

import dev.neap.Entry;
import dev.neap.NeapException;
import dev.neap.Scan;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.errors.InvalidStateStoreException;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A store's iterators. One that was forgotten would keep the files of a task that has moved. */
final class OpenIterators {
  private static final Logger LOG = LoggerFactory.getLogger(OpenIterators.class);

  private final String store;
  private final Set<ScanIterator> open = ConcurrentHashMap.newKeySet();

  OpenIterators(String store) {
    this.store = store;
  }

  KeyValueIterator<Bytes, byte[]> open(Scan scan) {
    var iterator = new ScanIterator(scan);
    open.add(iterator);
    return iterator;
  }

  void closeAll() {
    if (!open.isEmpty()) {
      LOG.warn("Closing {} iterators that were left open on store {}", open.size(), store);
      open.forEach(ScanIterator::close);
    }
  }

  private final class ScanIterator implements KeyValueIterator<Bytes, byte[]> {
    private final Scan scan;
    private final Iterator<Entry> entries;
    private Entry next;
    private volatile boolean closed;

    ScanIterator(Scan scan) {
      this.scan = scan;
      this.entries = scan.iterator();
    }

    @Override
    public boolean hasNext() {
      if (closed) {
        throw new InvalidStateStoreException("An iterator of store " + store + " has closed");
      }
      try {
        if (next == null && entries.hasNext()) {
          next = entries.next();
        }
      } catch (NeapException failure) {
        throw Failures.forKafka(store, failure);
      }
      return next != null;
    }

    @Override
    public KeyValue<Bytes, byte[]> next() {
      var entry = new KeyValue<>(peekNextKey(), next.value());
      next = null;
      return entry;
    }

    @Override
    public Bytes peekNextKey() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      return Bytes.wrap(next.key());
    }

    @Override
    public void close() {
      closed = true;
      open.remove(this);
      scan.close();
    }
  }
}
