package dev.neap;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.ref.Reference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class LoadingTest extends Fixture {
  /** Leaves a database open, with an engine thread attached to the JVM, and returns. */
  static final class Program {
    private Program() {}

    public static void main(String[] args) throws Exception {
      Space space = Database.open(Path.of(args[0])).space("space");
      space.put(new byte[1], new byte[1]);
      var attached = new CompletableFuture<Void>();
      space.setFilter(candidate -> attached.complete(null));
      attached.get();
      System.out.print(Files.readString(Path.of("/proc/self/maps")));
      Reference.reachabilityFence(space);
    }
  }

  private String runProgram(Path unpackTo, int exitCode) throws Exception {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xcheck:jni",
                "--enable-native-access=ALL-UNNAMED",
                "-Ddev.neap.tmpdir=" + unpackTo,
                "--class-path=" + System.getProperty("java.class.path"),
                Program.class.getName(),
                folder.resolve("own").toString())
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertEquals(exitCode, process.waitFor(), output);
    assertFalse(output.matches("(?is).*warning.*"), output);
    return output;
  }

  @Test
  void theLibraryComesThroughTheChosenFolderAndLetsTheJvmEnd() throws Exception {
    Path chosen = Files.createDirectory(folder.resolve("chosen")).toRealPath();
    String mappings = runProgram(chosen, 0);
    assertTrue(
        mappings
            .lines()
            .anyMatch(
                line -> line.contains(chosen + "/libneap-jni-") && line.endsWith("(deleted)")),
        mappings);
    assertArrayEquals(new String[0], chosen.toFile().list());
  }

  @Test
  void aFolderThatWillNotDoIsExplained() throws Exception {
    String output = runProgram(folder.resolve("missing"), 1);
    assertTrue(output.contains("missing (-Ddev.neap.tmpdir chooses a folder"), output);
  }

  @Test
  void anotherClassLoaderGetsItsOwnCopy() throws Exception {
    URL[] classes = {Database.class.getProtectionDomain().getCodeSource().getLocation()};
    try (var loader = new URLClassLoader(classes, ClassLoader.getPlatformClassLoader())) {
      Class<?> twin = loader.loadClass(Database.class.getName());
      assertNotEquals(Database.class, twin);
      Path path = folder.resolve("twin");
      ((AutoCloseable) twin.getMethod("open", Path.class).invoke(null, path)).close();
      Database.open(path, BUFFERED.withCreate(false)).close();
    }
  }

  @Test
  void theseTestsRunWithJniChecks() {
    String[] arguments = ProcessHandle.current().info().arguments().orElseThrow();
    assertTrue(List.of(arguments).contains("-Xcheck:jni"));
  }

  @Test
  void theJarAndItsLibraryMustHaveOneVersion() {
    assertEquals(System.getProperty("neap.version"), Database.version());
    var failure = assertThrows(UnsatisfiedLinkError.class, () -> NativeLibrary.checkVersion("9.9"));
    assertTrue(failure.getMessage().contains(Database.version() + " but its library is 9.9"));
  }
}
