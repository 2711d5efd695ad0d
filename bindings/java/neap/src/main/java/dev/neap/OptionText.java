package dev.neap;

import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Immutable options, whose string is what C takes: {@code name=value,name=value}. */
record OptionText(Map<String, String> values) {
  static final OptionText NONE = new OptionText(Collections.emptyMap());

  /** Reads what the engine has written. */
  static OptionText parse(String text) {
    OptionText options = NONE;
    for (String option : text.split(",")) {
      String[] nameAndValue = option.split("=");
      options = options.with(nameAndValue[0], nameAndValue[1]);
    }
    return options;
  }

  OptionText with(String name, Object value) {
    var changed = new TreeMap<>(values);
    changed.put(
        name,
        value instanceof Enum<?> choice
            ? choice.name().toLowerCase(Locale.ROOT)
            : value.toString());
    return new OptionText(changed);
  }

  Optional<String> get(String name) {
    return Optional.ofNullable(values.get(name));
  }

  @Override
  public String toString() {
    return values.entrySet().stream().map(Object::toString).collect(Collectors.joining(","));
  }
}
