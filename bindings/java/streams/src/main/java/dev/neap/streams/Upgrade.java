package dev.neap.streams;

import dev.neap.Database;
import dev.neap.Range;
import dev.neap.Space;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.streams.errors.ProcessorStateException;

/** Brings the entries of a store to the format that the topology now asks for. */
final class Upgrade {
  private Upgrade() {}

  /** An upgrade that was cut short leaves two spaces, and only the earlier one is whole. */
  static Format storedFormat(Database db, Format ifNew) {
    List<String> spaces = db.spaceNames();
    return Arrays.stream(Format.values())
        .filter(format -> spaces.contains(format.spaceName()))
        .findFirst()
        .orElse(ifNew);
  }

  /** Returns the space of the entries in their new format. */
  static Space run(Database db, String store, Format stored, Format wanted) {
    if (stored.compareTo(wanted) > 0) {
      throw new ProcessorStateException(
          "Store %s is in the %s format and cannot be opened as %s. "
                  .formatted(store, stored, wanted)
              + "Delete its local state to have it rebuilt from its changelog.");
    }
    for (Format format = stored; format != wanted; format = format.next()) {
      convert(db, format);
    }
    return db.space(wanted.spaceName());
  }

  private static void convert(Database db, Format from) {
    Space converted = db.space(from.next().spaceName());
    converted.clear();
    try (var scan = db.space(from.spaceName()).scan(Range.all());
        var loader = new Loader(db, converted)) {
      scan.forEach(entry -> loader.put(entry.key(), from.toNext(entry.value())));
      loader.finish();
    }
    db.dropSpace(from.spaceName());
  }
}
