package dev.neap;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class ArgumentsTest extends Fixture {
  /** Modified UTF-8 would spell the last character as two surrogates. */
  private static final String NAME = "é 潮+%🌊";

  private static final String ESCAPED = "%C3%A9%20%E6%BD%AE+%25%F0%9F%8C%8A";

  private Path fileCalled(String escaped) {
    return Path.of(URI.create(folder.toUri() + escaped));
  }

  @Test
  void pathsNamesAndMessagesAreRealUtf8() {
    String path = folder + "/" + NAME;
    try (Database named = Database.open(path, BUFFERED)) {
      assertTrue(Files.isDirectory(fileCalled(ESCAPED)));
      assertEquals(NAME, named.space(NAME).name());
      assertEquals(List.of(NAME), named.spaceNames());
      named.consumer(NAME).close();
      assertEquals(Set.of(NAME), named.consumers().keySet());
      var failure = assertThrows(LockedException.class, () -> Database.open(fileCalled(ESCAPED)));
      assertTrue(failure.getMessage().contains(path), failure.getMessage());
    }
  }

  @Test
  void aPathThatIsNotTextNamesItsOwnDirectory() {
    Database.open(fileCalled("%FF%FE")).close();
    assertTrue(Files.isDirectory(fileCalled("%FF%FE")));
  }

  @Test
  void whatCCannotBeGivenIsRefused() {
    List<Executable> calls =
        List.of(
            () -> db.space("space\0too"),
            () -> db.space("\ud800"),
            () -> Database.open(folder + "/a\0b", BUFFERED),
            () -> Database.open(Path.of(URI.create("jrt:/java.base"))),
            () -> Database.open(folder.resolve("new"), BUFFERED.withMemoryBudget(-1)),
            () -> db.space("space", SpaceOptions.defaults().withTtl(Duration.ofSeconds(-1))),
            () -> db.feed(-1),
            () -> db.consumer("consumer").acknowledge(-1),
            () -> space.getPart(KEY, -1, 1),
            () -> space.getPart(KEY, 0, -1),
            () -> space.cursor(Range.all()).next(-1),
            () -> new Resources(-1),
            () -> Expiry.after(Duration.ofMillis(-1)),
            () -> MergeOp.decode(VALUE));
    calls.forEach(call -> assertThrows(InvalidArgumentException.class, call));
    assertEquals(List.of("space"), db.spaceNames());
  }

  @Test
  void nullIsNeverTakenForEmpty() {
    List<Executable> calls =
        List.of(
            () -> space.put(KEY, null),
            () -> space.get((byte[]) null),
            () -> space.getAll(Arrays.asList(KEY, null)),
            () -> space.deleteRange(Range.between(KEY, null)),
            () -> space.setFilter(null),
            () -> new Batch().put(null, KEY, VALUE));
    calls.forEach(call -> assertThrows(NullPointerException.class, call));
    assertEquals(List.of(), contents());
  }

  @Test
  void extremeTimesDoNotWrap() {
    space.put(key(0), VALUE, Expiry.at(Instant.MIN));
    space.put(key(1), VALUE, Expiry.at(Instant.MAX));
    space.put(key(2), VALUE, Expiry.after(ChronoUnit.FOREVER.getDuration()));
    assertEquals(List.of(new Entry(key(1), VALUE), new Entry(key(2), VALUE)), contents());
  }
}
