package dev.neap;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Fails a test during which {@code -Xcheck:jni} has warned. The JVM itself only prints those. */
final class JniChecks implements AfterEachCallback {
  private static int checkedChars;

  static void assertNoWarning(String output) {
    assertFalse(output.matches("(?is).*warning.*"), output);
  }

  @Override
  public void afterEach(ExtensionContext context) throws IOException {
    String log = new String(Files.readAllBytes(Path.of(System.getProperty("neap.vmLog"))), UTF_8);
    assertTrue(log.contains("-Xcheck:jni"), "the JVM must run with -Xcheck:jni");
    String recent = log.substring(Math.max(checkedChars, log.indexOf("<tty>")));
    checkedChars = log.length();
    assertNoWarning(recent);
  }
}
