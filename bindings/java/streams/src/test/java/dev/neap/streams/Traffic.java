package dev.neap.streams;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Feeds a {@link Counter}, and sees that each key's counts come out as 1, 2, 3 and so on. */
final class Traffic implements AutoCloseable {
  static final int PARTITIONS = 4;
  private static final int KEYS = 200;

  final Map<String, Long> sent = new HashMap<>();
  private final Map<String, Long> counted = new HashMap<>();
  private final String input;
  private final KafkaProducer<String, String> producer;
  private final KafkaConsumer<String, Long> consumer;

  Traffic(Broker broker, String name) throws Exception {
    input = name + "-in";
    broker.createTopic(input, PARTITIONS);
    broker.createTopic(name + "-out", 1);
    producer = broker.producer();
    consumer = broker.consumer(name + "-out");
  }

  /** Sends a record for every key. */
  void send() {
    for (int i = 0; i < KEYS; i++) {
      String key = "key " + i;
      producer.send(new ProducerRecord<>(input, key, ""));
      sent.merge(key, 1L, Long::sum);
    }
    producer.flush();
  }

  void sendUntil(Callable<Boolean> condition) throws Exception {
    do {
      send();
      check();
      Thread.sleep(50);
    } while (!condition.call());
  }

  /** Returns once all that was sent has been counted. */
  void drain() {
    while (!counted.equals(sent)) {
      check();
    }
  }

  long total() {
    return sum(sent);
  }

  long counted() {
    return sum(counted);
  }

  private static long sum(Map<String, Long> counts) {
    return counts.values().stream().mapToLong(count -> count).sum();
  }

  private void check() {
    for (var record : consumer.poll(Duration.ofMillis(20))) {
      assertEquals(counted.merge(record.key(), 1L, Long::sum), record.value(), record.key());
    }
  }

  @Override
  public void close() {
    producer.close();
    consumer.close();
  }
}
