import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.concurrent.FutureTask;

/** The benchmark's commands in Java. See "Languages" in ../../README.md. */
final class Bench {
  private static final int THREADS = 2;

  private final boolean onRocksdb;
  private final ByteBuffer table;
  private final Path path;
  private final int valueBytes;
  private Store store;

  private interface Work {
    void run(Part part) throws Exception;
  }

  private Bench(String[] args) throws Exception {
    if (args.length != 4) {
      throw new IllegalArgumentException("arguments: neap|rocksdb TABLE DATABASE VALUE_BYTES");
    }
    onRocksdb = args[0].equals("rocksdb");
    byte[] bytes = Files.readAllBytes(Path.of(args[1]));
    table = ByteBuffer.allocateDirect(bytes.length).put(bytes).clear();
    path = Path.of(args[2]);
    valueBytes = Integer.parseInt(args[3]);
  }

  public static void main(String[] args) throws Exception {
    var bench = new Bench(args);
    var lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = lines.readLine()) != null; ) {
      String[] words = line.split(" ");
      long digest = bench.obey(words[0], Integer.parseInt(words[1]), Integer.parseInt(words[2]));
      System.out.println(Long.toUnsignedString(digest));
    }
  }

  private long obey(String verb, int first, int count) throws Exception {
    switch (verb) {
      case "open", "open-read-only" -> {
        boolean readOnly = !verb.equals("open");
        store = onRocksdb ? new RocksdbStore(path, readOnly) : new NeapStore(path, readOnly);
      }
      case "sync" -> store.sync();
      case "settle" -> store.settle();
      case "close" -> store.close();
      default -> {
        return shareOut(work(verb), first, count);
      }
    }
    return 0;
  }

  private Work work(String verb) {
    return switch (verb) {
      case "put" -> store::put;
      case "batch" -> store::batch;
      case "get" -> store::get;
      case "scan" -> store::scan;
      case "get-allocating" -> ((NeapStore) store)::getAllocating;
      case "scan-allocating" -> ((NeapStore) store)::scanAllocating;
      default -> throw new IllegalArgumentException("unknown command " + verb);
    };
  }

  private long shareOut(Work work, int first, int count) throws Exception {
    var parts = new ArrayList<FutureTask<Long>>();
    for (int i = 0; i < THREADS; i++) {
      int start = first + i * count / THREADS;
      var task =
          new FutureTask<>(() -> {
            var part = new Part(table, valueBytes, start, count / THREADS);
            work.run(part);
            return part.digest();
          });
      parts.add(task);
      new Thread(task).start();
    }
    long digest = 0;
    for (var part : parts) {
      digest += part.get();
    }
    return digest;
  }
}
