package dev.neap.streams;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.StringReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.LongDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Time;

/** A real Kafka broker on loopback, in this process. */
final class Broker implements AutoCloseable {
  private static final String SETTINGS =
      """
      process.roles=broker,controller
      node.id=1
      listeners=PLAINTEXT://%1$s,CONTROLLER://%2$s
      controller.listener.names=CONTROLLER
      controller.quorum.voters=1@%2$s
      auto.create.topics.enable=false
      offsets.topic.num.partitions=1
      offsets.topic.replication.factor=1
      transaction.state.log.num.partitions=1
      transaction.state.log.replication.factor=1
      transaction.state.log.min.isr=1
      transaction.abort.timed.out.transaction.cleanup.interval.ms=200
      group.initial.rebalance.delay.ms=0
      group.min.session.timeout.ms=1000
      log.cleaner.dedupe.buffer.size=2097152
      """;

  final String address;
  final Admin admin;
  private final KafkaRaftServer server;

  Broker(Path folder) throws IOException {
    var loopback = InetAddress.ofLiteral("127.0.0.1");
    String controller;
    try (var first = new ServerSocket(0, 1, loopback);
        var second = new ServerSocket(0, 1, loopback)) {
      address = "127.0.0.1:" + first.getLocalPort();
      controller = "127.0.0.1:" + second.getLocalPort();
    }
    var settings = new Properties();
    settings.load(new StringReader(SETTINGS.formatted(address, controller)));
    settings.put("log.dirs", folder.resolve("log").toString());
    Path file = folder.resolve("server.properties");
    try (var out = Files.newOutputStream(file)) {
      settings.store(out, null);
    }
    String[] format = {"format", "--cluster-id=" + Uuid.randomUuid(), "--config=" + file};
    assertEquals(0, StorageTool.execute(format, new PrintStream(OutputStream.nullOutputStream())));

    server = new KafkaRaftServer(KafkaConfig.fromProps(settings), Time.SYSTEM);
    server.startup();
    admin = Admin.create(clientSettings());
  }

  void createTopic(String name, int partitions) throws ExecutionException, InterruptedException {
    admin.createTopics(List.of(new NewTopic(name, partitions, (short) 1))).all().get();
  }

  KafkaProducer<String, String> producer() {
    return new KafkaProducer<>(clientSettings(), new StringSerializer(), new StringSerializer());
  }

  /** Reads what transactions have committed to a topic, from its start. */
  KafkaConsumer<String, Long> consumer(String topic) {
    var settings = clientSettings();
    settings.put("isolation.level", "read_committed");
    settings.put("auto.offset.reset", "earliest");
    var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new LongDeserializer());
    // The broker learns of a new topic a moment after its controller has made it.
    while (consumer.partitionsFor(topic).isEmpty()) {
      Thread.yield();
    }
    consumer.assign(
        consumer.partitionsFor(topic).stream()
            .map(partition -> new TopicPartition(topic, partition.partition()))
            .toList());
    return consumer;
  }

  @Override
  public void close() {
    admin.close();
    server.shutdown();
    server.awaitShutdown();
  }

  private Map<String, Object> clientSettings() {
    return new HashMap<>(Map.of("bootstrap.servers", address));
  }
}
