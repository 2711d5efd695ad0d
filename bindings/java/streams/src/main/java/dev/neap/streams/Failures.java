package dev.neap.streams;

import dev.neap.ClosedException;
import org.apache.kafka.streams.errors.InvalidStateStoreException;
import org.apache.kafka.streams.errors.ProcessorStateException;
import org.apache.kafka.streams.errors.StreamsException;

/** The exceptions that Kafka and its users expect of a store. */
final class Failures {
  private Failures() {}

  /** A query that gets this may be tried again, wherever the task now is. */
  static InvalidStateStoreException closed(String store) {
    return new InvalidStateStoreException("Store " + store + " is currently closed");
  }

  static StreamsException forKafka(String store, Exception cause) {
    if (cause instanceof ClosedException) {
      return closed(store);
    }
    // Kafka's wrappers take the message for a format string, so the cause's text stays out of it.
    return new ProcessorStateException("Error in store " + store, cause);
  }
}
