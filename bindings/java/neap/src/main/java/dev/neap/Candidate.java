package dev.neap;

/** The entry that a {@link Filter} is being asked about. */
public final class Candidate {
  private final byte[] key;
  private long address;

  Candidate(byte[] key, long address) {
    this.key = key;
    this.address = address;
  }

  /** Returns the key. */
  public byte[] key() {
    return key;
  }

  /**
   * Reads the value, which a filter that goes by keys alone never pays for.
   *
   * @throws ClosedException if the filter has returned
   */
  public synchronized byte[] value() {
    if (address == 0) {
      throw new ClosedException("the filter that was given this candidate has returned");
    }
    return Jni.candidateValue(address);
  }

  synchronized void expire() {
    address = 0;
  }
}
