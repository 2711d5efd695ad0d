package dev.neap.streams;

import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.streams.processor.StateRestoreListener;

/** Counts the changelog records that an instance's active tasks restore. */
final class RestoreCount implements StateRestoreListener {
  final AtomicLong records = new AtomicLong();

  @Override
  public void onRestoreStart(TopicPartition changelog, String store, long start, long end) {}

  @Override
  public void onBatchRestored(TopicPartition changelog, String store, long end, long count) {
    records.addAndGet(count);
  }

  @Override
  public void onRestoreEnd(TopicPartition changelog, String store, long total) {}
}
