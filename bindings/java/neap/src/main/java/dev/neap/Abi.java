package dev.neap;

import java.lang.annotation.Native;

/** Constants and structure layouts of {@code neap.h}. Compiling {@code abi.c} checks each one. */
final class Abi {
  /** Both {@code NEAP_ABSENT} as a length, and the glue's answer for a missing key. */
  @Native static final int ABSENT = -1;

  /** What a bulk read returns in place of a count when not even one entry fits. */
  static final int FIRST_TOO_LARGE = -1;

  static final int NOT_FOUND = 1;
  static final int BUFFER_TOO_SMALL = 3;
  static final int CONFLICT = 4;
  static final int INVALID_ARGUMENT = 5;
  static final int CLOSED = 6;
  static final int LOCKED = 7;
  static final int READ_ONLY = 8;
  static final int NO_SPACE = 9;
  static final int IO = 10;
  static final int CORRUPT = 11;
  static final int UNSUPPORTED = 12;
  static final int INTERNAL = 13;
  static final int SPACE_DROPPED = 14;
  static final int FELL_BEHIND = 15;
  static final int CANCELLED = 17;
  static final int OUTCOME_UNKNOWN = 18;
  static final int SUPERSEDED = 19;
  static final int DIVERGED = 20;

  static final int LEVEL_ERROR = 1;
  static final int LEVEL_WARN = 2;
  static final int LEVEL_INFO = 3;

  static final int MAX_KEY_BYTES = 65_535;
  static final int MAX_VALUE_BYTES = 1 << 30;
  static final int MAX_CONSUMERS = 1024;

  static final int DELETE_TO_END = 1;
  static final int COMMIT_SYNCED = 1;
  static final int COMMIT_BUFFERED = 2;
  static final int ITER_REVERSE = 1;
  static final int ITER_KEYS_ONLY = 2;
  static final int FEED_ENDS_COMMIT = 1;
  static final int BACKUP_NO_LINKS = 1;
  static final int TABLE_BACKWARD = 1;
  static final int TABLE_RESUME = 2;
  static final int REPLICA_HAS_LED = 1;

  static final int ROLE_PRIMARY = 1;
  static final int ROLE_BACKUP = 2;

  static final int EXPIRY_UNSET = 0;
  static final int EXPIRY_NEVER = 1;
  static final int EXPIRY_AFTER = 2;
  static final int EXPIRY_AT = 3;

  static final int MERGE_ADD = 1;
  static final int MERGE_MAX = 2;
  static final int MERGE_APPEND = 3;
  static final int MERGE_CUSTOM = 4;

  static final int CHANGE_PUT = 1;
  static final int CHANGE_DELETE = 2;
  static final int CHANGE_DELETE_RANGE = 3;
  static final int CHANGE_MERGE = 4;
  static final int CHANGE_REQUIRE = 5;
  static final int CHANGE_EXPIRED = 6;
  static final int CHANGE_SPACE_DEFINED = 7;
  static final int CHANGE_SPACE_DROPPED = 8;

  static final int LOSS_KEY = 1;
  static final int LOSS_RANGE = 2;
  static final int LOSS_COMMITS = 3;
  static final int LOSS_CONSUMER = 4;

  // The size of each structure, then the offsets of its fields but the first.
  static final int BYTES_SIZE = 16;
  static final int BYTES_LEN = 8;

  static final int EXPIRY_SIZE = 16;
  static final int EXPIRY_MS = 8;

  static final int USAGE_SIZE = 32;
  static final int USAGE_DEAD = 8;
  static final int USAGE_HELD = 16;
  static final int USAGE_RESERVED = 24;

  static final int LENS_SIZE = 16;
  static final int LENS_VALUE = 8;

  static final int PACKED_SIZE = 40;
  static final int PACKED_MODE = 4;
  static final int PACKED_EXPIRY = 8;
  static final int PACKED_KEY_LEN = 24;
  static final int PACKED_VALUE_LEN = 32;

  // A neap_change starts as a neap_packed_change does.
  static final int DESCRIBED_SIZE = 72;
  static final int DESCRIBED_SPACE = 24;
  static final int DESCRIBED_KEY = 40;
  static final int DESCRIBED_VALUE = 56;

  static final int FEED_SIZE = 64;
  static final int FEED_FLAGS = 8;
  static final int FEED_SPACE_LEN = 16;
  static final int FEED_CHANGE = 24;

  static final int REPLICA_SIZE = 48;
  static final int REPLICA_FLAGS = 4;
  static final int REPLICA_DATABASE = 8;
  static final int REPLICA_NODE = 16;
  static final int REPLICA_EPOCH = 24;
  static final int REPLICA_SEQUENCE = 32;
  static final int REPLICA_CONFIRMED = 40;

  static final int DOCUMENT_SIZE = 24;
  static final int DOCUMENT_LEN = 8;
  static final int DOCUMENT_ID = 16;

  static final int DOCUMENTS_SIZE = 48;
  static final int DOCUMENTS_COUNT = 8;

  static final int SAMPLE_SIZE = 32;
  static final int SAMPLE_LABELS = 8;
  static final int SAMPLE_VALUE = 24;

  static final int FINDING_SIZE = 64;
  static final int FINDING_SPACE = 8;
  static final int FINDING_LOWER = 24;
  static final int FINDING_UPPER = 40;
  static final int FINDING_MESSAGE = 56;

  private Abi() {}
}
