package dev.neap;

/** Changes what a {@link Scan} or a {@link Cursor} gives. */
public enum ScanOption {
  /** Goes from the greatest key down. */
  REVERSE(Abi.ITER_REVERSE),

  /** Gives every value as empty, and reads none. */
  KEYS_ONLY(Abi.ITER_KEYS_ONLY);

  private final int flag;

  ScanOption(int flag) {
    this.flag = flag;
  }

  static int flags(ScanOption[] options) {
    int flags = 0;
    for (ScanOption option : options) {
      flags |= option.flag;
    }
    return flags;
  }
}
