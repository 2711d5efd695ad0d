package dev.neap;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ScanTest extends Fixture {
  @Test
  void aLoopAStreamAndAVisitorSeeTheSameEntries() {
    List<Entry> entries =
        fill(IntStream.range(0, 5000).map(i -> i % 997 == 0 ? 65_530 + i / 997 : i % 40));
    var looped = new ArrayList<Entry>();
    space.scan(Range.all()).forEach(looped::add);
    assertEquals(entries, looped);
    assertEquals(entries, space.scan(Range.all()).stream().parallel().toList());

    var visited = new ArrayList<Entry>();
    space
        .scan(Range.all(), ScanOption.REVERSE)
        .visit((key, value) -> {
          assertTrue(key.isReadOnly() && value.isReadOnly());
          // A call of its own must not disturb what it has been lent.
          assertNotNull(space.get(key));
          return visited.add(new Entry(remaining(key), remaining(value)));
        });
    Collections.reverse(visited);
    assertEquals(entries, visited);
  }

  @Test
  void aVisitorStopsAtAnyEntryAndThatReleasesTheScan() {
    // They take several crossings, and some are too large to cross with others.
    List<Entry> entries = fill(IntStream.range(1, 40).map(i -> i % 7 == 0 && i > 20 ? 70_000 : i));
    for (int count = 1; count <= entries.size(); count++) {
      List<Entry> wanted = entries.subList(0, count);
      var visited = new ArrayList<Entry>();
      space
          .scan(Range.all())
          .visit((key, value) -> {
            visited.add(new Entry(remaining(key), remaining(value)));
            return visited.size() < wanted.size();
          });
      assertEquals(wanted, visited);
    }
    space.clear();
    db.reclaim();
    assertEquals(0, db.usage().heldBytes());
  }

  @Test
  void aScanIsGoneThroughOnce() {
    fill(IntStream.of(1));
    Scan scan = space.scan(Range.all());
    Iterator<Entry> entries = scan.iterator();
    assertThrows(IllegalStateException.class, scan::stream);
    entries.next();
    assertFalse(entries.hasNext());
    assertThrows(NoSuchElementException.class, entries::next);
  }

  @Test
  void closingEndsAScanThatHasReadAhead() {
    fill(IntStream.range(0, 5));
    Stream<Entry> stream = space.scan(Range.all()).stream();
    Iterator<Entry> first = stream.iterator();
    first.next();
    stream.close();
    assertThrows(ClosedException.class, first::next);

    Scan visited = space.scan(Range.all());
    EntryVisitor closing =
        (key, value) -> {
          visited.close();
          return true;
        };
    assertThrows(ClosedException.class, () -> visited.visit(closing));

    Iterator<Entry> second = space.scan(Range.all()).iterator();
    second.next();
    db.close();
    assertThrows(ClosedException.class, second::next);
  }

  @Test
  void aCursorStepsBackFromABulkRead() {
    List<Entry> entries = fill(IntStream.range(0, 10));
    try (Cursor cursor = space.cursor(Range.below(key(8)))) {
      assertEquals(entries.subList(0, 4), cursor.next(4));
      assertEquals(entries.get(2), cursor.previous());
      assertEquals(entries.subList(3, 8), cursor.next(Integer.MAX_VALUE));
      assertEquals(List.of(), cursor.next(1));
    }
  }

  @Test
  void aPrefixIsDeletedExactlyAndAnEmptyOneNotAtAll() {
    List<byte[]> keys =
        List.of(
            new byte[] {1},
            new byte[] {1, -1},
            new byte[] {1, -1, 0},
            new byte[] {2},
            new byte[] {-1, 7});
    keys.forEach(key -> space.put(key, VALUE));
    assertThrows(
        InvalidArgumentException.class, () -> space.deleteRange(Range.prefix(new byte[0])));
    space.deleteRange(Range.prefix(new byte[] {1, -1}));
    space.deleteRange(Range.prefix(new byte[] {-1}));
    assertEquals(List.of(new Entry(keys.get(0), VALUE), new Entry(keys.get(3), VALUE)), contents());
  }
}
