package dev.neap;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * JSON documents that are found by a hash key, an optional sort key and any sub-indices. Keys are
 * strings or integers. A row whose time has come is never read, and goes to {@link #onExpiry}.
 *
 * <p>A definition is JSON too. Only the fields and hash keys are required:
 *
 * <pre>{@code
 * {"fields": {"room": "string", "user": "string", "until": "integer"},
 *  "hashKey": "room", "sortKey": "user", "expireKey": "until", "expireKeyRequired": false,
 *  "subIndices": {"rooms": {"hashKey": "user", "sortKey": "until"}}, "eventTtl": 86400000}
 * }</pre>
 *
 * <p>The expire key counts milliseconds since the Unix epoch. An expired document is kept for
 * {@code eventTtl} milliseconds, and until every subscriber has acknowledged it.
 */
public final class Table implements AutoCloseable {
  private static final int EXPIRED_PER_READ = 256;

  private final SharedHandle handle;

  private Table(long address, SharedHandle database) {
    handle = new SharedHandle("table", address, Jni::tableFree, database);
  }

  static Table open(SharedHandle database, String name, String definition) {
    try (Call call = database.enter()) {
      long table =
          Jni.tableOpen(call.handle(), call.passString(name), call.passStringOrNull(definition));
      if (table == 0) {
        throw new NotFoundException("there is no table called " + name);
      }
      return new Table(table, database);
    }
  }

  /** Returns the definition as it is now. */
  public String definition() {
    try (Call call = handle.enter()) {
      return Text.decode(call.fetch((out, room) -> Jni.tableDefinition(call.handle(), out, room)));
    }
  }

  /** Returns the number of rows, in constant time. One that is due counts until it is removed. */
  public long count() {
    return countIn(null);
  }

  /** As {@link #count()}, for the rows that have the hash key of a sub-index. */
  public long count(String index) {
    return countIn(Objects.requireNonNull(index));
  }

  /**
   * Inserts or updates one row, as {@code {"$set": {...}, "$setOnInsert": {...}}} says. A new row
   * gets the fields of both, the second winning. A row that is there gets those of the first, and
   * keeps its others.
   */
  public Upserted upsert(String json) {
    return upsert(json, false).getFirst();
  }

  /** As {@link #upsert(String)} for each item of a JSON array in turn, all in one commit. */
  public List<Upserted> upsertMany(String json) {
    return upsert(json, true);
  }

  /** Returns the document of a row, in a table with no sort key. */
  public Optional<String> get(Object hash) {
    return row(false, Query.encode(hash), null);
  }

  /** Returns the document of a row. */
  public Optional<String> get(Object hash, Object sort) {
    return row(false, Query.encode(hash), Query.encode(sort));
  }

  /** As {@link #delete(Object, Object)}, in a table with no sort key. */
  public Optional<String> delete(Object hash) {
    return row(true, Query.encode(hash), null);
  }

  /** Removes a row, and returns its document. That is not an expiry. */
  public Optional<String> delete(Object hash, Object sort) {
    return row(true, Query.encode(hash), Query.encode(sort));
  }

  /** Returns one page of rows. */
  public Page scan(Query query) {
    try (Call call = handle.enter()) {
      var found =
          Documents.unpack(
              Jni.tableScan(
                  call.handle(),
                  call.passStringOrNull(query.index),
                  call.passOrAbsent(query.hash),
                  Call.lengthOrAbsent(query.hash),
                  call.passOrAbsent(query.start),
                  Call.lengthOrAbsent(query.start),
                  query.limit,
                  query.flags));
      var next = Optional.of(found.next()).filter(cursor -> cursor.length > 0);
      return new Page(found.texts(), next.map(query::resume));
    }
  }

  /** Returns the documents of one page after another. */
  public Stream<String> stream(Query query) {
    return Stream.iterate(
            scan(query), Objects::nonNull, page -> page.next().map(this::scan).orElse(null))
        .flatMap(page -> page.documents().stream());
  }

  /**
   * Calls {@code handler} with each document that a subscriber has not acknowledged, as they
   * expire, and acknowledges those for which it returns. So each comes at least once, across
   * crashes too. It ends only with an exception, such as the handler's or that of a close.
   *
   * @throws InterruptedException if the thread is interrupted
   */
  public void onExpiry(String subscriber, Consumer<? super Expired> handler)
      throws InterruptedException {
    for (long position = subscribe(subscriber); ; ) {
      List<Expired> page = expired(position, EXPIRED_PER_READ, ChronoUnit.FOREVER.getDuration());
      try {
        for (Expired expired : page) {
          handler.accept(expired);
          position = expired.id();
        }
      } finally {
        acknowledge(subscriber, position);
      }
    }
  }

  /**
   * Keeps expired documents for a subscriber until it acknowledges them, across restarts.
   *
   * @return the id after which it has yet to read; for a new one, that is before all that are kept
   */
  public long subscribe(String subscriber) {
    try (Call call = handle.enter()) {
      return Jni.tableSubscribe(call.handle(), call.passString(subscriber));
    }
  }

  /**
   * Returns up to {@code limit} of the documents that follow an id, or with 0 the oldest that are
   * kept. The list is empty if none comes in time.
   *
   * @throws FellBehindException if the next are gone, which cannot happen to a subscriber
   * @throws InterruptedException if the thread is interrupted
   */
  public List<Expired> expired(long after, int limit, Duration timeout)
      throws InterruptedException {
    return Waiting.poll(timeout, millis -> read(after, Math.max(limit, 0), millis));
  }

  /**
   * Records that a subscriber is done with every document up to an id. This is not synced, so after
   * a power cut the last few may come again.
   *
   * @throws NotFoundException if there is no such subscriber
   */
  public void acknowledge(String subscriber, long id) {
    try (Call call = handle.enter()) {
      if (!Jni.tableAcknowledge(call.handle(), call.passString(subscriber), id)) {
        throw new NotFoundException("the table has no subscriber called " + subscriber);
      }
    }
  }

  /** Forgets a subscriber and keeps no more documents for it. Says whether it was there. */
  public boolean unsubscribe(String subscriber) {
    try (Call call = handle.enter()) {
      return Jni.tableUnsubscribe(call.handle(), call.passString(subscriber));
    }
  }

  /** Returns the last id that each subscriber has acknowledged, in the order of their names. */
  public Map<String, Long> subscribers() {
    try (Call call = handle.enter()) {
      return call.fetchPositions(Jni::tableSubscribers);
    }
  }

  /** Removes now the rows that are due. This also happens by itself. */
  public void expire() {
    try (Call call = handle.enter()) {
      Jni.tableExpire(call.handle());
    }
  }

  /** Releases this object. The table and its data stay. */
  @Override
  public void close() {
    handle.close();
  }

  private long countIn(String index) {
    try (Call call = handle.enter()) {
      return Jni.tableCount(call.handle(), call.passStringOrNull(index));
    }
  }

  private List<Upserted> upsert(String json, boolean many) {
    byte[] bytes = Text.encodeAny(json);
    try (Call call = handle.enter()) {
      List<String> texts =
          Documents.unpack(Jni.tableUpsert(call.handle(), many, call.pass(bytes), bytes.length))
              .texts();
      var all = new ArrayList<Upserted>(texts.size() / 2);
      for (int i = 0; i < texts.size(); i += 2) {
        all.add(
            new Upserted(
                Optional.of(texts.get(i)).filter(text -> !text.isEmpty()), texts.get(i + 1)));
      }
      return all;
    }
  }

  private Optional<String> row(boolean deletes, byte[] hash, byte[] sort) {
    try (Call call = handle.enter()) {
      byte[] packed =
          Jni.tableRow(
              call.handle(),
              deletes,
              call.pass(hash),
              hash.length,
              call.passOrAbsent(sort),
              Call.lengthOrAbsent(sort));
      return Optional.ofNullable(packed).map(found -> Documents.unpack(found).texts().getFirst());
    }
  }

  private List<Expired> read(long after, int limit, long timeoutMillis) {
    try (Call call = handle.enter()) {
      byte[] packed = Jni.tableExpired(call.handle(), after, limit, timeoutMillis);
      if (packed == null) {
        return List.of();
      }
      var found = Documents.unpack(packed);
      return IntStream.range(0, found.ids().length)
          .mapToObj(i -> new Expired(found.ids()[i], found.texts().get(i)))
          .toList();
    }
  }
}
