package dev.neap;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Gives each test an open database with one space. The timeout only turns a hang into a failure.
 */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class Fixture {
  static final Options BUFFERED = Options.defaults().withDurability(Durability.BUFFERED);
  static final byte[] KEY = bytes("key");
  static final byte[] VALUE = bytes("value");

  @TempDir Path folder;
  Database db;
  Space space;

  @BeforeEach
  void open() {
    db = Database.open(folder.resolve("db"), BUFFERED);
    space = db.space("space");
  }

  @AfterEach
  void close() {
    db.close();
  }

  static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  static byte[] key(int number) {
    return ByteBuffer.allocate(Integer.BYTES).putInt(number).array();
  }

  /** Bytes that differ from place to place, and from those of any other length. */
  static byte[] noise(int length) {
    byte[] bytes = new byte[length];
    new Random(length).nextBytes(bytes);
    return bytes;
  }

  static byte[] remaining(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.get(bytes);
    return bytes;
  }

  static <T> Future<T> start(Callable<T> work) {
    var task = new FutureTask<>(work);
    new Thread(task).start();
    return task;
  }

  /** Runs work in several threads at once, giving each its number, and throws if any does. */
  static void inThreads(int count, Consumer<Integer> work) throws Exception {
    IntFunction<Future<?>> starter = number -> start(Executors.callable(() -> work.accept(number)));
    for (Future<?> thread : IntStream.range(0, count).mapToObj(starter).toList()) {
      thread.get();
    }
  }

  static void await(BooleanSupplier condition) throws InterruptedException {
    while (!condition.getAsBoolean()) {
      Thread.sleep(5);
    }
  }

  static void collectUntil(BooleanSupplier condition) throws InterruptedException {
    await(() -> {
      System.gc();
      return condition.getAsBoolean();
    });
  }

  /** Puts entries whose values have these lengths, and returns them. */
  List<Entry> fill(IntStream lengths) {
    var entries = new ArrayList<Entry>();
    lengths.forEach(length -> entries.add(new Entry(key(entries.size()), noise(length))));
    entries.forEach(entry -> space.put(entry.key(), entry.value()));
    return entries;
  }

  List<Entry> contents() {
    return space.scan(Range.all()).stream().toList();
  }
}
