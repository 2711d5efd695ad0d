package dev.neap.runner;

import dev.neap.Expiry;
import dev.neap.Range;
import dev.neap.Space;
import dev.neap.SpaceView;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;

/** The arguments of one command, each of which is taken once, in order. */
final class Request {
  private final String[] words;
  private final Map<String, Object> handles;
  private int next = 1;

  Request(String[] words, Map<String, Object> handles) {
    this.words = words;
    this.handles = handles;
  }

  static <E extends Enum<E>> E constant(Class<E> type, String word) {
    return Enum.valueOf(type, word.toUpperCase(Locale.ROOT).replace('-', '_'));
  }

  boolean hasMore() {
    return next < words.length;
  }

  byte[] bytes() {
    String word = words[next++];
    return word.equals("-") ? null : HexFormat.of().parseHex(word, 1, word.length());
  }

  String text() {
    return new String(bytes(), StandardCharsets.UTF_8);
  }

  /** Null is absent. */
  String textOrNull() {
    byte[] bytes = bytes();
    return bytes == null ? null : new String(bytes, StandardCharsets.UTF_8);
  }

  long number() {
    return Long.parseLong(text());
  }

  <E extends Enum<E>> E constant(Class<E> type) {
    return constant(type, text());
  }

  <T> List<T> rest(Supplier<T> taker) {
    var items = new ArrayList<T>();
    while (hasMore()) {
      items.add(taker.get());
    }
    return items;
  }

  Expiry expiry() {
    if (!hasMore()) {
      return Expiry.UNSET;
    }
    String[] parts = text().split(":");
    return switch (parts[0]) {
      case "never" -> Expiry.NEVER;
      case "after" -> Expiry.after(Duration.ofMillis(Long.parseLong(parts[1])));
      case "at" -> Expiry.at(Instant.ofEpochMilli(Long.parseLong(parts[1])));
      default -> throw new IllegalArgumentException("unknown expiry: " + parts[0]);
    };
  }

  Range rangeToRead() {
    byte[] lower = bytes();
    byte[] upper = bytes();
    return upper.length == 0 ? Range.from(lower) : Range.between(lower, upper);
  }

  Range rangeToDelete() {
    byte[] lower = bytes();
    byte[] upper = bytes();
    return upper == null ? Range.from(lower) : Range.between(lower, upper);
  }

  <T> T handle(Class<T> type) {
    return named(text(), type);
  }

  <T> T named(String name, Class<T> type) {
    return type.cast(handles.get(name));
  }

  SpaceView view() {
    return handle(SpaceView.class);
  }

  Space space() {
    if (view() instanceof Space space) {
      return space;
    }
    throw new Refusal("READ_ONLY");
  }

  /** Gives the next word, as a name, to the handle that the words after it make. */
  void define(Supplier<?> maker) {
    handles.put(text(), maker.get());
  }

  Object forget() {
    return handles.remove(text());
  }
}
