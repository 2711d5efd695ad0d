package dev.neap;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Loads the library that the jar carries, which is the glue with the engine linked in. */
final class NativeLibrary {
  static final String VERSION = "0.1.0";

  private static final String FOLDER_PROPERTY = "dev.neap.tmpdir";

  private NativeLibrary() {}

  @SuppressWarnings("restricted")
  static void load() {
    String platform = platform();
    String folder = System.getProperty(FOLDER_PROPERTY, System.getProperty("java.io.tmpdir"));
    InputStream library = NativeLibrary.class.getResourceAsStream(platform + "/libneap-jni.so");
    if (library == null) {
      throw new UnsatisfiedLinkError(
          "this Neap jar has no library for " + platform + ": build one there with `make jar`");
    }
    try (library) {
      // The unique name gives each process and class loader its own copy, which only we can write.
      Path file = Files.createTempFile(Path.of(folder), "libneap-jni-", ".so").toAbsolutePath();
      try {
        try (OutputStream out = Files.newOutputStream(file)) {
          library.transferTo(out);
        }
        System.load(file.toString());
      } finally {
        Files.deleteIfExists(file);
      }
    } catch (IOException | UnsatisfiedLinkError e) {
      String advice = "-D" + FOLDER_PROPERTY + " chooses a folder that is writable and not noexec";
      var failure =
          new UnsatisfiedLinkError(
              "cannot load Neap's library through %s (%s): %s".formatted(folder, advice, e));
      failure.initCause(e);
      throw failure;
    }
  }

  /** The glue is private to one release, so nothing but an exact match will do. */
  static void checkVersion(String library) {
    if (!library.equals(VERSION)) {
      throw new UnsatisfiedLinkError(
          "Neap's classes are version %s but its library is %s: are two Neap jars on the path?"
              .formatted(VERSION, library));
    }
  }

  /** As {@code uname -s} and {@code uname -m} spell it. */
  private static String platform() {
    String architecture = System.getProperty("os.arch").replace("amd64", "x86_64");
    return System.getProperty("os.name") + "-" + architecture;
  }
}
