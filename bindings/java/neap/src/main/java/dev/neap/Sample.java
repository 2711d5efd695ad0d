package dev.neap;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One line of Prometheus's text format. A histogram has several, whose names end in {@code
 * _bucket}, {@code _sum} and {@code _count}.
 *
 * @param name such as {@code neap_calls_total}
 * @param labels the value of each label
 * @param value a count, a number of bytes or a number of seconds
 */
public record Sample(String name, Map<String, String> labels, double value) {
  /** Keeps a copy of the labels. */
  public Sample {
    labels = Map.copyOf(labels);
  }

  static List<Sample> take(Call call) {
    Memory out = call.allocate(Abi.SAMPLE_SIZE);
    long taken = Jni.samplesTake(call.handle());
    try {
      var samples = new ArrayList<Sample>();
      while (Jni.samplesGet(taken, samples.size(), out.address())) {
        samples.add(of(out));
      }
      return List.copyOf(samples);
    } finally {
      Jni.samplesFree(taken);
    }
  }

  private static Sample of(Memory fields) {
    List<String> words = Text.decodeNames(fields.referencedBytes(Abi.SAMPLE_LABELS));
    var labels = new HashMap<String, String>();
    for (int i = 0; i < words.size(); i += 2) {
      labels.put(words.get(i), words.get(i + 1));
    }
    String name = Text.at(fields.buffer().getLong(0));
    return new Sample(name, labels, fields.buffer().getDouble(Abi.SAMPLE_VALUE));
  }
}
