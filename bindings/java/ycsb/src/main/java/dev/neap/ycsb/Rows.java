package dev.neap.ycsb;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;

/** Stores a row as a line for each name and each value. YCSB's values are printable text. */
final class Rows {
  private Rows() {}

  static byte[] encode(Map<String, String> row) {
    var lines = new StringJoiner("\n");
    row.forEach((name, value) -> lines.add(name).add(value));
    return lines.toString().getBytes(UTF_8);
  }

  static Map<String, String> decode(byte[] stored) {
    String[] lines = new String(stored, UTF_8).split("\n", -1);
    var row = new HashMap<String, String>();
    for (int i = 0; i < lines.length; i += 2) {
      row.put(lines[i], lines[i + 1]);
    }
    return row;
  }
}
