package dev.neap;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;

/** Converts strings and paths to and from C's bytes. JNI's own "modified UTF-8" is never used. */
final class Text {
  private Text() {}

  /** Refuses what would otherwise be cut short or replaced, and so name something else. */
  static byte[] encode(String text) {
    if (text.indexOf('\0') >= 0 || !UTF_8.newEncoder().canEncode(text)) {
      throw new InvalidArgumentException("a name or path holds a NUL or an unpaired surrogate");
    }
    return text.getBytes(UTF_8);
  }

  /** For text that goes with its length, and so may hold a NUL. */
  static byte[] encodeAny(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    // An unpaired surrogate has become a question mark.
    if (!decode(bytes).equals(text)) {
      throw new InvalidArgumentException("a key or document holds an unpaired surrogate");
    }
    return bytes;
  }

  /** The very bytes of the path. Only its URI has them: its string depends on the locale. */
  static byte[] encode(Path path) {
    if (path.getFileSystem() != FileSystems.getDefault()) {
      throw new InvalidArgumentException(path.toUri() + " is not on the default file system");
    }
    String escaped = path.toUri().getRawPath().replaceFirst("(?<=.)/$", "");
    var bytes = new ByteArrayOutputStream();
    for (int i = 0; i < escaped.length(); i++) {
      if (escaped.charAt(i) == '%') {
        bytes.write(HexFormat.fromHexDigits(escaped, i + 1, i + 3));
        i += 2;
      } else {
        bytes.write(escaped.charAt(i));
      }
    }
    return bytes.toByteArray();
  }

  static String decode(byte[] bytes) {
    return new String(bytes, UTF_8);
  }

  /** The C string at an address. */
  static String at(long address) {
    return decode(Jni.copyString(address));
  }

  /** Splits names that each end in a NUL. */
  static List<String> decodeNames(byte[] names) {
    return names.length == 0 ? List.of() : List.of(decode(names).split("\0"));
  }

  /** Shows the start of some bytes in a form that is safe to print. */
  static String describe(byte[] bytes) {
    int shown = Math.min(bytes.length, 64);
    var text = new StringBuilder("\"");
    for (int i = 0; i < shown; i++) {
      boolean plain = bytes[i] >= ' ' && bytes[i] <= '~' && bytes[i] != '\\' && bytes[i] != '"';
      text.append(plain ? (char) bytes[i] : "\\x" + HexFormat.of().toHexDigits(bytes[i]));
    }
    return text.append(shown < bytes.length ? "\"..." : "\"").toString();
  }
}
