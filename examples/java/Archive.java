import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.neap.Batch;
import dev.neap.Cursor;
import dev.neap.Database;
import dev.neap.Durability;
import dev.neap.Entry;
import dev.neap.NeapException;
import dev.neap.Options;
import dev.neap.PinnedValue;
import dev.neap.Range;
import dev.neap.Scan;
import dev.neap.ScanOption;
import dev.neap.Space;
import java.io.IOException;
import java.net.URLDecoder;
import java.nio.ByteBuffer;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Locale;

/**
 * Stores every file under a folder by the SHA-256 of its content, reopens the database, verifies
 * each file, and lists those whose paths start with a prefix.
 *
 * <pre>java --enable-native-access=ALL-UNNAMED -cp neap.jar Archive.java DATABASE FOLDER [PREFIX]
 * </pre>
 */
final class Archive implements AutoCloseable {
  private static final int LISTED_FILES = 10;

  private final MessageDigest sha256 = MessageDigest.getInstance("SHA-256");
  private final Path directory;
  private final Database db;
  private final Space contents; // hash -> content
  private final Space paths; // path -> hash

  private record Total(long files, long bytes) {
    Total plus(long fileBytes) {
      return new Total(files + 1, bytes + fileBytes);
    }

    void print(String verb, long start) {
      double seconds = (System.nanoTime() - start) / 1e9;
      double megabytes = bytes / 1e6;
      System.out.printf(
          "%s %d files, %.1f MB, in %.2f s: %.0f files/s, %.1f MB/s%n",
          verb, files, megabytes, seconds, files / seconds, megabytes / seconds);
    }
  }

  private Archive(String database) throws NoSuchAlgorithmException {
    directory = Path.of(database);
    db = Database.open(database, Options.defaults().withDurability(Durability.BUFFERED));
    contents = db.space("contents");
    paths = db.space("paths");
  }

  public static void main(String[] args) throws NoSuchAlgorithmException {
    Locale.setDefault(Locale.ROOT);
    if (args.length != 2 && args.length != 3) {
      exit("archive: usage: archive DATABASE FOLDER [PREFIX]");
    }
    if (!Files.isDirectory(Path.of(args[1]))) {
      exit(printable(args[1].getBytes(UTF_8)) + " is not a folder");
    }
    try {
      Total stored = store(args[0], Path.of(args[1]));
      long start = System.nanoTime();
      try (Archive archive = new Archive(args[0])) {
        System.out.printf("reopened in %.1f ms%n", (System.nanoTime() - start) / 1e6);
        if (!archive.verify().equals(stored)) {
          throw new IOException("the database does not hold what was stored");
        }
        archive.list(args.length == 3 ? args[2].getBytes(UTF_8) : archive.firstByte());
      }
    } catch (IOException | NeapException e) {
      exit("archive: " + e.getMessage());
    }
  }

  @Override
  public void close() {
    db.close();
  }

  private static Total store(String database, Path folder)
      throws IOException, NoSuchAlgorithmException {
    long start = System.nanoTime();
    Storer storer;
    try (Archive archive = new Archive(database)) {
      archive.paths.clear();
      storer = archive.new Storer(folder);
      Files.walkFileTree(storer.root, storer);
    }
    storer.stored.print("stored", start);
    System.out.printf(
        "  %d were copies; left out %d links or special files, and %d unreadable or too large%n",
        storer.copies, storer.special, storer.skipped);
    return storer.stored;
  }

  /** One batch, so that no crash leaves a path without its content. Says whether that was new. */
  private boolean add(byte[] path, byte[] content) {
    byte[] hash = sha256.digest(content);
    boolean isNew = !contents.contains(hash);
    try (Batch batch = new Batch()) {
      if (isNew) {
        batch.put(contents, hash, content);
      }
      batch.put(paths, path, hash);
      db.commit(batch);
    }
    return isNew;
  }

  private Total verify() throws IOException {
    long start = System.nanoTime();
    var verified = new Total(0, 0);
    try (Scan scan = paths.scan(Range.all())) {
      for (Entry file : scan) {
        try (PinnedValue content = contents.pin(file.value())) {
          if (content == null || !Arrays.equals(content.read(this::hash), file.value())) {
            throw new IOException("a file's content is missing or does not match its hash");
          }
          verified = verified.plus(content.size());
        }
      }
    }
    verified.print("verified", start);
    return verified;
  }

  private void list(byte[] prefix) {
    System.out.printf("paths that start with \"%s\":%n", printable(prefix));
    long count = 0;
    try (Scan scan = paths.scan(Range.prefix(prefix))) {
      for (Entry file : scan) {
        if (++count <= LISTED_FILES) {
          System.out.printf(
              "  %s %10d  %s%n",
              HexFormat.of().formatHex(file.value(), 0, 8),
              contents.valueLength(file.value()).orElseThrow(),
              printable(file.key()));
        }
      }
    }
    System.out.printf("  %d in all%n", count);
  }

  private byte[] firstByte() {
    try (Cursor cursor = paths.cursor(Range.all(), ScanOption.KEYS_ONLY)) {
      Entry first = cursor.next();
      return first == null ? new byte[0] : Arrays.copyOf(first.key(), 1);
    }
  }

  private byte[] hash(ByteBuffer content) {
    sha256.update(content);
    return sha256.digest();
  }

  /** A file's name may hold anything, including codes that a terminal would obey. */
  private static String printable(byte[] name) {
    var text = new StringBuilder();
    for (byte b : name) {
      text.append(b >= ' ' && b <= '~' && b != '\\' ? (char) b : "\\x%02x".formatted(b));
    }
    return text.toString();
  }

  private static void exit(String message) {
    System.err.println(message);
    System.exit(1);
  }

  private final class Storer extends SimpleFileVisitor<Path> {
    final Path folder;
    final Path root;
    Total stored = new Total(0, 0);
    int copies;
    int special;
    int skipped;

    Storer(Path folder) throws IOException {
      this.folder = folder;
      this.root = folder.toRealPath();
    }

    @Override
    public FileVisitResult preVisitDirectory(Path path, BasicFileAttributes attributes)
        throws IOException {
      return Files.isSameFile(path, directory)
          ? FileVisitResult.SKIP_SUBTREE
          : FileVisitResult.CONTINUE;
    }

    @Override
    public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
      if (!attributes.isRegularFile()) {
        special++;
        return FileVisitResult.CONTINUE;
      }
      try {
        if (attributes.size() > Space.MAX_VALUE_BYTES) {
          throw new IOException("too large");
        }
        byte[] content = Files.readAllBytes(file);
        copies += add(name(file), content) ? 0 : 1;
        stored = stored.plus(content.length);
        return FileVisitResult.CONTINUE;
      } catch (IOException e) {
        return visitFileFailed(file, e);
      }
    }

    @Override
    public FileVisitResult visitFileFailed(Path file, IOException e) {
      skipped++;
      String reason = printable(e.toString().getBytes(UTF_8));
      System.err.printf("skipped %s/%s: %s%n", folder, printable(name(file)), reason);
      return FileVisitResult.CONTINUE;
    }

    /** The bytes of the path below the root. A name need not be text, so only its URI has them. */
    private byte[] name(Path file) {
      String escaped = root.toUri().relativize(file.toUri()).getRawPath().replaceFirst("/$", "");
      return URLDecoder.decode(escaped.replace("+", "%2B"), ISO_8859_1).getBytes(ISO_8859_1);
    }
  }
}
