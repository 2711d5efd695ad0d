import dev.neap.Batch;
import dev.neap.Database;
import dev.neap.Durability;
import dev.neap.Entry;
import dev.neap.Options;
import dev.neap.Range;
import dev.neap.Scan;
import dev.neap.Space;
import java.nio.file.Path;

/** Neap, through its Java binding. */
final class NeapStore implements Store {
  private final Database db;
  private final Space space;

  NeapStore(Path path, boolean readOnly) {
    Options buffered = Options.defaults().withDurability(Durability.BUFFERED);
    db = Database.open(path, buffered.withReadOnly(readOnly));
    space = db.space("bench");
  }

  @Override
  public void put(Part part) {
    while (part.hasKeys()) {
      space.put(part.takeKey(), part.value());
    }
  }

  @Override
  public void batch(Part part) {
    try (var puts = new Batch()) {
      for (; part.hasKeys(); puts.clear()) {
        for (int i = 0; i < BATCH_PUTS; i++) {
          puts.put(space, part.takeKey(), part.value());
        }
        db.commit(puts);
      }
    }
  }

  @Override
  public void get(Part part) {
    while (part.hasKeys()) {
      part.noteBuffer(space.get(part.takeKey(), part.emptyBuffer()));
    }
  }

  void getAllocating(Part part) {
    while (part.hasKeys()) {
      part.note(space.get(part.takeKey()));
    }
  }

  @Override
  public void scan(Part part) {
    while (part.hasKeys()) {
      nextScan(part)
          .visit((key, value) -> {
            part.noteBuffer(part.emptyBuffer().put(value).position());
            return true;
          });
    }
  }

  void scanAllocating(Part part) {
    while (part.hasKeys()) {
      try (Scan scan = nextScan(part)) {
        for (Entry entry : scan) {
          part.note(entry.value());
        }
      }
    }
  }

  private Scan nextScan(Part part) {
    return space.scan(Range.between(part.takeKeyArray(), part.takeKeyArray()));
  }

  @Override
  public void sync() {
    db.sync();
  }

  @Override
  public void settle() {
    db.settle();
  }

  @Override
  public void close() {
    db.close();
  }
}
